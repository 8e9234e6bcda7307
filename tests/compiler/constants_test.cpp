// Constants that the compiler must lay out, share or work out, and code that is awkward to print.

#include <numeric>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(ConstantData);

/// Runs `k(View<long>)` in `count` threads, on the numbers from 0.
std::vector<long> from_a_range(const std::string& source, std::size_t count) {
  std::vector<long> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  const kjit::Array<long> y = kjit::from_vector(numbers);
  dialect(source, {.specialize = false}).kernel("k").launch(count, y);
  return y.to_vector();
}

TEST_P(ConstantData, ATableOfAddressesIsOneObjectForAllThreads) {
  EXPECT_THAT(from_a_range(R"(
    struct Entry { const char* name; int weight; };
    constexpr Entry entries[] = {{"one", 1}, {"two" + 1, 20}, {nullptr, 300}};
    [[kjit::kernel, kjit::block(2)]] void k(kjit::View<long> y) {
      [[kjit::shared]] const Entry* chosen;
      if (kjit::local_id() == 1) chosen = &entries[y[kjit::tid()]];
      kjit::barrier();
      y[kjit::tid()] = (chosen - entries) * 1000 + chosen->name[0] + chosen[1].weight;
    })",
                           2),
              Each(1000 + 'w' + 300));
}

TEST_P(ConstantData, ATableMayLeadBackToItselfOrHoldFunctions) {
  EXPECT_THAT(from_a_range(R"(
    struct Node { const Node* next; long (*apply)(long); int value; };
    long twice(long x) { return 2 * x; }
    constexpr Node ring[2] = {{ring + 1, twice, 5}, {ring, nullptr, 7}};
    [[kjit::kernel]] void k(kjit::View<long> y) {
      const Node& node = ring[y[kjit::tid()]];
      y[kjit::tid()] = ring[0].apply(node.next->value) + (node.apply != nullptr);
    })",
                           2),
              ElementsAre(15, 10));
}

TEST_P(ConstantData, EqualLocalArraysHaveAddressesOfTheirOwn) {
  EXPECT_THAT(from_a_range(R"(
    struct Row { int at[8]; };
    [[kjit::kernel]] void k(kjit::View<long> y) {
      const Row a = {{1, 2, 3, 4, 5, 6, 7, 8}};
      const Row b = a;
      const long i = y[kjit::tid()];
      y[kjit::tid()] = b.at[i] + 100 * (&a.at[i] == &b.at[i]);
    })",
                           2),
              ElementsAre(1, 2));
}

TEST_P(ConstantData, AStaticConstantMayHaveADestructorOrCallTheMathsLibrary) {
  EXPECT_THAT(from_a_range(R"(
    struct Kept { int value; constexpr Kept(int value) : value(value) {} ~Kept() {} };
    const double factorial = std::tgamma(5.0);
    [[kjit::kernel]] void k(kjit::View<long> y) {
      static const Kept kept(5);
      y[kjit::tid()] += kept.value + std::lround(factorial);
    })",
                           2),
              ElementsAre(29, 30));
}

TEST_P(ConstantData, MayDecideARecursionsDepthFromMemory) {
  EXPECT_THAT(from_a_range(R"(
    long power(long x, const int& n) { return n == 0 ? 1 : x * power(x, n - 1); }
    [[kjit::kernel]] void k(kjit::View<long> y) { y[kjit::tid()] = power(y[kjit::tid()], 5); })",
                           4),
              ElementsAre(0, 1, 32, 243));
}

ON_EVERY_BACK_END(Awkward);

TEST_P(Awkward, ASwitchMayJumpIntoALoop) {
  EXPECT_THAT(from_a_range(R"(
    long copied(long count) {
      int from[40], to[40] = {}, *p = from, *q = to;
      for (int i = 0; i < 40; ++i) from[i] = 1;
      long rounds = (count + 3) / 4;
      switch (count % 4) {
        case 0: do { *q++ = *p++;
        case 3: *q++ = *p++;
        case 2: *q++ = *p++;
        case 1: *q++ = *p++; } while (--rounds > 0);
      }
      long sum = 0;
      for (int each : to) sum += each;
      return sum;
    }
    [[kjit::kernel]] void k(kjit::View<long> y) {
      long digits = 0;
      for (long i = 1; i <= y.size(); ++i) digits = digits * 100 + copied(5 * y[kjit::tid()] + i);
      y[kjit::tid()] = digits;
    })",
                           3),
              ElementsAre(10203, 60708, 111213));
}

TEST_P(Awkward, CHeadersMayStandInExternCAndStdNeedsNoIncludeOnceOpened) {
  EXPECT_THAT(from_a_range(R"(
    extern "C" {
    #include <stdlib.h>
    #include <string.h>
    }
    using namespace std;
    [[kjit::kernel]] void k(kjit::View<long> y) {
      const array<const char*, 2> words{"a", "word"};
      y[kjit::tid()] = max<long>(strlen(words[y[kjit::tid()]]), 2);
    })",
                           2),
              ElementsAre(2, 4));
}

}  // namespace
}  // namespace testing_kjit
