// What a source may do because restrictions apply only to the code that is left in a kernel once
// its constants are known.

#include <cstdint>
#include <utility>

#include "tests/compiler/language_case.hpp"

namespace testing_kjit {
namespace {

const std::vector<LanguageCase> lifted_cases = {
    {"UnreachedCodeMayBreakEveryRestriction",
     R"(
       int checked(int x) { if (x < 0) throw x; return x; }
       int guarded(int x) { try { return checked(x); } catch (...) { return 0; } }
       struct Shape { virtual int area() const { return 1; } virtual ~Shape() {} };
       int* made() { return new int(3); }
       void unmade(int* p) { delete p; }
       int jumps(int x) { again: if (--x > 0) goto again; return x; }
       int calls = 0;
       int counted() { static int own; return ++calls + ++own; }
       int undefined(int);
       int forwarded(int x) { return undefined(x); }
       int endless(int x) { return x ? endless(x - 1) : 0; }
       long double wide(long double x) { return x * x; }
       struct Mixed { int get() const { return 5; } int fail() const { throw 1; } };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = Mixed().get() + in[2];
       })",
     {7}},
    {"ConstantsMayRuleOutAThrow",
     R"(
       int checked(int x) { if (x < 0) throw x; return x; }
       template <int N> int at(int x) { if (N > 4) throw "too large"; return x + N; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = checked(3) + at<2>(in[1]);
       })",
     {6}},
    {"AHeaderMayHoldHostCodeBesideWhatAKernelUses",
     R"(
       #include <cstdlib>
       #include <cstring>
       #include <functional>
       int square(int x) { return x * x; }
       int apply(int (*f)(int), int x) { return f(x); }
       inline int checked(int x) { if (x < 0) throw x; return x; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         float one = in[1];
         std::memcpy(&out[0], &one, 4);
         out[1] = std::plus<>()(apply(square, 3), __builtin_popcount(out[0]));
       })",
     {1065353216, 16}},
    {"AFunctionMayBePassedByName",
     R"(
       int square(int x) { return x * x; }
       int negate(int x) { return -x; }
       int apply(int (*f)(int), int x) { return f(x); }
       template <class F> int twice(F&& f, int x) { return f(f(x)); }
       template <auto F> int fixed(int x) { return F(x); }
       struct S { int v; int get() const { return v; } };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = apply(square, in[3]) + apply(&negate, in[1]);
         out[1] = twice(square, in[3]);
         out[2] = fixed<negate>(in[4]);
         out[3] = apply([](int x) { return x + 1; }, in[4]);
         auto get = &S::get;
         out[4] = (S{in[6]}.*get)();
       })",
     {8, 81, -4, 5, 6}},
    {"AConstantIndexMayChooseFromATableOfFunctions",
     R"(
       int square(int x) { return x * x; }
       int negate(int x) { return -x; }
       int fail(int x) { throw x; }
       constexpr int (*table[])(int) = {square, fail, negate};
       int call(int which, int x) { return table[which](x); }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = table[0](in[3]);
         out[1] = call(2, in[3]);
       })",
     {9, -3}},
    {"ConstantsMayDecideTheDepthOfARecursion",
     R"(
       int power(int x, int n) { return n == 0 ? 1 : x * power(x, n - 1); }
       int sum(const int* x, int n) { return n == 1 ? *x : sum(x, n / 2) + sum(x + n / 2, n - n / 2); }
       bool is_odd(int n);
       bool is_even(int n) { return n == 0 || is_odd(n - 1); }
       bool is_odd(int n) { return n != 0 && is_even(n - 1); }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = power(in[3], 5);
         out[1] = sum(&in[0], 7);
         out[2] = is_even(6);
       })",
     {243, 21, 1}},
    {"ALongDoubleLiteralMayBeConverted",
     R"(
       template <class T> T pi() { return T(3.14L); }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = pi<float>() * in[1] == 3.14f;
         out[1] = pi<double>() * in[1] == 3.14;
       })",
     {1, 1}},
    {"AConstantMayComeFromAMathsFunction",
     R"(
       const float r = 1 / std::sqrt(2.f);
       const float doubled = 2 * r;
       float local() { static const float r = 1 / std::sqrt(2.f); return r; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = r * 10000 * in[1];
         out[1] = doubled * 10000 * in[1];
         out[2] = local() * 10000 * in[1];
       })",
     {7071, 14142, 7071}},
    {"PackingThatMisalignsNothingIsAllowed",
     R"(
       #pragma pack(push, 8)
       struct S { char c; double d; short s; };
       #pragma pack(pop)
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         const S both[2] = {{1, 2, 3}, {4, 5, 6}};
         out[0] = sizeof(S);
         out[1] = both[in[1]].d + both[in[0]].s;
       })",
     {24, 8}},
    {"BindingsMayGoThroughTupleSize",
     R"(
       #include <utility>
       struct Span {
         int first, count;
         template <std::size_t I> int get() const { return first + I * count; }
       };
       template <> struct std::tuple_size<Span> { static constexpr std::size_t value = 2; };
       template <std::size_t I> struct std::tuple_element<I, Span> { using type = int; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         auto [begin, end] = Span{in[3], in[4]};
         out[0] = begin;
         out[1] = end;
       })",
     {3, 7}},
    {"DecltypeAutoCopiesAModuleVariable",
     R"(
       #include <type_traits>
       [[kjit::global]] int g = 4;
       decltype(auto) value() { return g; }
       decltype(auto) reference() { return (g); }
       static_assert(std::is_same_v<decltype(value()), int>);
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         decltype(auto) copy = g;
         copy += in[1];
         reference() += in[10];
         out[0] = copy;
         out[1] = value();
       })",
     {5, 14}},
    {"AZeroedMemberPointerInAModuleVariableIsNull",
     R"(
       struct P { int x, y; };
       struct Pick { int before; int P::* member; };
       [[kjit::global]] int P::* lone;
       [[kjit::global]] Pick picks[2];
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = lone == nullptr;
         out[1] = picks[in[1]].member == nullptr;
         out[2] = picks[in[1]].member != &P::x;
       })",
     {1, 1, 1}},
    {"StdMaxNeedsNoInclude",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = std::max(in[3], in[5]);
       })",
     {5}},
    {"OwnNamesWinOverKjits",
     R"(
       using namespace kjit;
       struct vec3 { long x, y, z; };
       constexpr int extent = 9;
       [[kjit::kernel]] void k(View<const int> in, View<long> out) {
         vec3 v{1, in[2], 3};
         atomic_add(out[0], v.y);
         out[1] = sizeof(vec3);
         out[2] = sizeof(kjit::vec3);
         out[3] = extent;
         out[4] = kjit::extent();
       })",
     {2, 24, 12, 9, 1}},
    {"OwnNamesWinOverTheStandardLibrarys",
     R"(
       #include <algorithm>
       #include <array>
       using namespace std;
       struct array { int v; };
       template <class T> T clamp(T, T, T) { return 77; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = array{in[2]}.v;
         out[1] = std::array<int, 3>().size();
         out[2] = clamp(in[9], 1, 4);
         out[3] = std::clamp(in[9], 1, 4);
         out[4] = max(in[5], in[6]);
       })",
     {2, 3, 77, 4, 6}},
};

LANGUAGE_CASES(Lifted, lifted_cases);

ON_EVERY_BACK_END(Lifted);

TEST_P(Lifted, DefinesNamedLikeTemplateParametersBreakNoHeader) {
  const kjit::Module module = general_module(R"(
    #include <algorithm>
    [[kjit::kernel]] void k(kjit::View<T> out) { out[0] = std::max<T>(N, out[0]); })",
                                             {.defines = {{"T", "int"}, {"N", "3"}}});
  EXPECT_EQ(result_of(module), 3);
}

TEST_P(Lifted, EachThreadHasItsOwnMutableMembers) {
  struct Counter {
    int count;
  };
  const kjit::Module module = general_module(R"(
    struct Counter { mutable int count; int next() const { return ++count; } };
    [[kjit::kernel]] void k(const Counter& counter, kjit::View<int> out) {
      counter.next();
      out[kjit::tid()] = counter.next();
    })");
  const kjit::Array<int> out = kjit::zeros<int>(1000);
  module.kernel("k").launch(1000, Counter{5}, out);
  EXPECT_THAT(out.to_vector(), Each(7));
}

TEST_P(Lifted, ABarrierInADestructorIsOneBarrierForEveryReturn) {
  const kjit::Module module = general_module(R"(
    struct Wait { ~Wait() { kjit::barrier(); } };
    void fill(int* tile, int i) {
      Wait wait;
      if (i % 2 == 1) {
        tile[i] = -i;
        return;
      }
      tile[i] = 10 * i;
    }
    [[kjit::kernel, kjit::block(4)]] void k(kjit::View<int> out) {
      [[kjit::shared]] int tile[4];
      fill(tile, kjit::local_id());
      out[kjit::tid()] = tile[3 - kjit::local_id()];
    })");
  EXPECT_THAT(written_by<int>(module, 4), ElementsAre(-3, 20, -1, 0));
  EXPECT_EQ(count_in_ptx(module, "bar.sync"), 1);
}

TEST_P(Lifted, StrictVariantsAgreeOnZerosAndNans) {
  const kjit::Module module = dialect(R"(
    template <class T> void put(T zero, T minus_zero, T* out) {
      out[0] = std::fmin(zero, minus_zero);
      out[1] = std::fmin(minus_zero, zero);
      out[2] = std::fmax(zero, minus_zero);
      out[3] = std::fmax(minus_zero, zero);
      out[4] = zero / zero;
      out[5] = minus_zero / zero;
    }
    [[kjit::kernel]] void k(float zero, float minus_zero, unsigned* narrow, unsigned long* wide) {
      float floats[6];
      double doubles[6];
      put<float>(zero, minus_zero, floats);
      put<double>(zero, minus_zero, doubles);
      __builtin_memcpy(narrow, floats, sizeof floats);
      __builtin_memcpy(wide, doubles, sizeof doubles);
    })",
                                      {.strict_math = true});
  const auto bits_for = [&](auto zero, auto minus_zero) {
    const auto narrow = kjit::zeros<std::uint32_t>(6);
    const auto wide = kjit::zeros<std::uint64_t>(6);
    module.kernel("k").launch(1, zero, minus_zero, narrow, wide);
    return std::pair(narrow.to_vector(), wide.to_vector());
  };
  const auto general = bits_for(0.0F, -0.0F);
  EXPECT_EQ(bits_for(kjit::specialize(0.0F), kjit::specialize(-0.0F)), general);
  EXPECT_EQ(bits_for(kjit::specialize(0.0F), -0.0F), general);
}

// The printed source reads and writes memory as whichever type the IR has at that point.
TEST_P(Lifted, AStoreOfOneTypeIsSeenByALoadOfAnother) {
  const kjit::Module module = general_module(R"(
    [[kjit::kernel]] void k(float* real, int* bits, float* out) {
      const float before = *real;
      *bits = 0x40000000;
      *out = before + 10 * *real;
    })");
  const kjit::Array<float> memory = kjit::from_vector(std::vector{1.0F});
  const kjit::Array<float> out = kjit::zeros<float>(1);
  module.kernel("k").launch(1, memory, memory.reinterpret<int>(), out);
  EXPECT_THAT(out.to_vector(), ElementsAre(21.0F));
  EXPECT_EQ(count_in_ptx(module, "ld.global"), 2);
}

std::string log_of_loop(const std::string& pragma, const std::string& count) {
  const std::string source = "[[kjit::kernel]] void k(int n, float* y) {\n#pragma " + pragma +
                             "\n  for (int i = 0; i < " + count + "; ++i) y[i] += n;\n}";
  return kjit::Module::from_dialect(source).compile(kjit::Target("compute_80")).log;
}

TEST(Pragmas, AFullUnrollOfARunTimeCountGetsAWarning) {
  EXPECT_THAT(log_of_loop("unroll", "n"),
              AllOf(HasSubstr("kernel.kj:3"), HasSubstr("cannot be unrolled fully")));
}

TEST(Pragmas, AnUnrollThatCanBeHonouredGetsNoWarning) {
  EXPECT_THAT(log_of_loop("unroll", "16"), IsEmpty());
  EXPECT_THAT(log_of_loop("unroll 4", "n"), IsEmpty());
}

TEST(Pragmas, GccOptimizeGetsAWarning) {
  const kjit::Module module = kjit::Module::from_dialect(R"(
    #pragma GCC optimize("fp-contract=off")
    [[kjit::kernel]] void k(float* y) { *y = 1; })");
  EXPECT_THAT(module.compile(kjit::Target("cpu")).log,
              AllOf(HasSubstr("kernel.kj:2"), HasSubstr("this pragma is ignored")));
}

}  // namespace
}  // namespace testing_kjit
