// The pure parts of tuning.

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "runtime/tuning/comparison.hpp"
#include "runtime/tuning/launch_class.hpp"
#include "runtime/tuning/search.hpp"
#include "runtime/tuning/timing.hpp"

namespace kjit::detail {
namespace {

using testing::HasSubstr;

Space cube(int axes, int values, Space::Filter filter = {}) {
  TuningSpace space;
  for (int axis = 0; axis < axes; ++axis) {
    space.emplace_back("N" + std::to_string(axis), std::vector<TuningValue>());
    for (int value = 0; value < values; ++value) space.back().values.emplace_back(value);
  }
  return {"k", space, std::move(filter)};
}

TEST(TuningSpaces, ANameIsATemplateArgumentOnlyAsAWholeWord) {
  const Space space("N<N, NN, 2*N, a::N, 'N', T>",
                    {{"N", {-4}}, {"T", {"unsigned int"}}, {"M", {1}}}, {});
  EXPECT_EQ(space.kernel(space.choice(0)), "N<-4, NN, 2*-4, a::N, 'N', unsigned int>");
  EXPECT_EQ(macros_text(space.macros(space.choice(0))), "M=1");
}

TEST(TuningSearch, GivesEachCandidateOnceAndTheFirstFirst) {
  const Space space = cube(3, 6, [](const Choice& choice) { return choice["N0"] != choice["N2"]; });
  Search search(space);
  std::vector<Space::Index> all;
  for (std::vector<Space::Index> batch; !(batch = search.next(7)).empty();) {
    for (const Space::Index index : batch)
      search.note_time(all.emplace_back(index), static_cast<double>(index % 5));
  }
  EXPECT_EQ(all.front(), 1U);
  EXPECT_EQ(all.size(), 180U);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 180U);
}

TEST(TuningSearch, FindsTheBestOfAMillionInAFewHundredTries) {
  const Space space = cube(4, 32);
  std::mt19937 random(1);
  for (int run = 0; run < 10; ++run) {
    const Choice best = space.choice(random() % space.size());
    Search search(space);
    bool is_found = false;
    for (int batch = 0; batch < 50; ++batch) {
      for (const Space::Index index : search.next(8)) {
        const Choice choice = space.choice(index);
        double time = 1;
        for (const auto& [name, value] : best.values)
          time += static_cast<double>(std::abs(choice[name] - best[name]));
        search.note_time(index, time);
        is_found |= choice == best;
      }
    }
    EXPECT_TRUE(is_found) << best.to_string();
  }
}

TEST(TuningTimes, NoiseDoesNotPickTheWinnerButARealGainDoes) {
  std::mt19937 random(2);
  std::lognormal_distribution<double> noise(0, 0.05);
  const auto winner = [&](double last) {
    std::vector<Samples> all(6);
    for (Samples& samples : all) {
      for (int i = 0; i < 50; ++i)
        samples.push_back((&samples == &all.back() ? last : 1) * noise(random) *
                          (i % 17 == 0 ? 9 : 1));
    }
    return earliest_of_the_fastest(all, {0.015, 0});
  };
  int firsts = 0;
  for (int run = 0; run < 100; ++run) {
    firsts += winner(1) == 0 ? 1 : 0;
    EXPECT_EQ(winner(0.88), 5U);
  }
  EXPECT_GE(firsts, 95);
}

TEST(TuningTimes, TheEarliestCloseOnesAreFinalistsBesideTheFastest) {
  const std::vector<double> times = {9, 1.1, 1.09, 1.08, 1.07, 1, 1, 1, 1, 1, 1};
  EXPECT_THAT(finalists_among(times, {0.015, 0}), testing::ElementsAre(1, 2, 3, 5, 6, 7, 8, 9, 10));
}

TEST(TuningSizes, AClassIsTheNearestPowerOfTwo) {
  EXPECT_EQ(size_class(0), 0);
  EXPECT_EQ(size_class(1), 1);
  for (const int size : {725, 1000, 1024, 1025, 1448}) EXPECT_EQ(size_class(size), 11);
  EXPECT_EQ(size_class(1449), 12);
}

template <class T>
std::string difference(const std::vector<T>& result, const std::vector<T>& reference,
                       const MemberMap& members = {},
                       std::optional<TuningTolerance> tolerance = {}) {
  const auto bytes = [](const std::vector<T>& all) {
    return std::string_view(reinterpret_cast<const char*>(all.data()), all.size() * sizeof(T));
  };
  return difference_of(bytes(result), bytes(reference), dtype_of<T>(), members, tolerance);
}

TEST(TuningResults, AgreeInHalfTheirDigitsOrThoseOfTheirNeighbours) {
  EXPECT_EQ(
      difference<float>({100.01F, 90, 1e-3F, NAN, INFINITY}, {100, 90, -1e-3F, -NAN, INFINITY}),
      "");
  EXPECT_EQ(difference<float>({1, 1.5}, {1, 1}), "element 1 is 1.5, not 1");
  EXPECT_EQ(difference<float>({1e9, 0, 0}, {1e9, 2, 2}), "element 1 is 0, not 2");
  EXPECT_THAT(difference<float>({NAN}, {1}), HasSubstr("nan"));
  EXPECT_THAT(difference<float>({1}, {INFINITY}), HasSubstr("inf"));
  EXPECT_NE(difference<double>({1.00001}, {1}), "");
  EXPECT_EQ(difference<Half>({Half(1.01F)}, {Half(1.0F)}), "");
  EXPECT_NE(difference<std::int64_t>({1'000'000'001}, {1'000'000'000}), "");
  EXPECT_EQ(difference<std::complex<float>>({{1, 2}, {3, 5}}, {{1, 2}, {3, 4}}),
            "element 1 is 5, not 4");
}

TEST(TuningResults, OnlyAStructsKnownRealsMayDifferUnlessThereIsATolerance) {
  struct Body {
    double mass;
    float place;
    int number;
  };
  const MemberMap members = "ddddddddffffiiii";
  const std::vector<Body> right = {{1, 2, 1'000'000'000}};
  const std::vector<Body> close = {{1 + 1e-12, 2.00001F, 1'000'000'000}};
  EXPECT_EQ(difference(close, right, members), "");
  EXPECT_EQ(difference<Body>({{1, 2.5, 1'000'000'000}}, right, members),
            "element 0 differs at byte 10");
  EXPECT_EQ(difference<Body>({{1, 2, 1'000'000'005}}, right, members),
            "element 0 differs at byte 12");
  EXPECT_THAT(difference(close, right), HasSubstr("set a tolerance"));
  EXPECT_EQ(difference(close, right, {}, TuningTolerance{1e-4}), "");
}

}  // namespace
}  // namespace kjit::detail
