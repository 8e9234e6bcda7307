#include "compiler/artifact/convention/launch_geometry.hpp"

#include <gmock/gmock.h>

#include <random>

namespace kjit {
namespace {

using Numbers = std::vector<std::int64_t>;

abi::LaunchContext context_of(const Numbers& extent, std::int64_t wide_threads = 0) {
  abi::LaunchContext launch{.count = 1, .extent = {1, 1, 1, 1}, .staged = wide_threads};
  for (std::size_t d = 0; d < extent.size(); ++d) launch.count *= launch.extent[d] = extent[d];
  return launch;
}

/// Nothing for a thread past the end.
std::optional<LaunchPlace<std::int64_t>> place_of(const KernelTraits& traits,
                                                  const abi::LaunchContext& launch,
                                                  const LaunchGrid& grid, const Numbers& at) {
  const auto place = LaunchGeometry(traits).locate<std::int64_t>(
      {at[2], at[1], at[0], at[4], at[3], grid.blocks_y, grid.threads_x, grid.threads_y},
      launch.count, {launch.extent, launch.extent + abi::max_rank},
      [](int value) { return value; });
  const auto is_inside = [](const auto& bound) { return bound.first < bound.second; };
  return std::ranges::all_of(place.bounds, is_inside) ? std::optional(place) : std::nullopt;
}

std::vector<LaunchPlace<std::int64_t>> places_in(const KernelTraits& traits,
                                                 const abi::LaunchContext& launch,
                                                 unsigned threads) {
  const LaunchGrid grid = LaunchGeometry(traits).plan(launch, threads).value();
  const Numbers sizes = {grid.blocks_z, grid.blocks_y, grid.blocks_x, grid.threads_y,
                         grid.threads_x};
  std::vector<LaunchPlace<std::int64_t>> places;
  for (std::int64_t i = 0; i < sizes[0] * sizes[1] * sizes[2] * sizes[3] * sizes[4]; ++i) {
    if (auto place = place_of(traits, launch, grid, LaunchGeometry::unflatten(i, sizes)))
      places.push_back(*place);
  }
  return places;
}

TEST(LaunchGeometry, EachPositionGetsExactlyOneThread) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 120; ++trial) {
    KernelTraits traits{.launch_rank = (trial % 4) + 1};
    const bool has_blocks = trial % 3 == 0 && traits.launch_rank < 4;
    Numbers extent;
    for (int d = 0; d < traits.launch_rank; ++d) {
      const auto cells = static_cast<std::int64_t>(random() % (trial % 4 == 0 ? 700 : 5)) + 1;
      if (has_blocks) traits.block.push_back(static_cast<int>(random() % 3) + 1);
      extent.push_back(has_blocks ? cells * traits.block.back() : cells);
    }
    const abi::LaunchContext launch = context_of(extent);
    std::vector<int> visits(static_cast<std::size_t>(launch.count));
    for (const auto& place : places_in(traits, launch, 64U << (trial % 3))) {
      ++visits.at(static_cast<std::size_t>(place.id));
      std::int64_t rest = place.id;
      for (std::size_t d = extent.size(); d-- > 0; rest /= extent[d]) {
        ASSERT_EQ(place.position[d], rest % extent[d]);
        if (!has_blocks) continue;
        ASSERT_EQ(place.block_position[d], place.position[d] / traits.block[d]);
        ASSERT_EQ(place.local_position[d], place.position[d] % traits.block[d]);
      }
    }
    ASSERT_THAT(visits, testing::Each(1)) << trial;
  }
}

TEST(LaunchGeometry, WideThreadsAndTheRestCoverAWidenedLaunch) {
  const KernelTraits traits{.launch_rank = 2, .widening = {.width = 4}};
  for (const std::int64_t wide : {0, 100, 257}) {
    const abi::LaunchContext launch = context_of({10, 103}, wide);
    std::vector<int> visits(1030);
    for (const auto& place : places_in(traits, launch, 256)) {
      const auto first =
          LaunchGeometry::first_of_thread<std::int64_t>(place.id, place.id < wide, wide, 4);
      for (auto id = first; id < first + (place.id < wide ? 4 : 1) && id < launch.count; ++id)
        ++visits[static_cast<std::size_t>(id)];
    }
    EXPECT_THAT(visits, testing::Each(1)) << wide;
  }
}

TEST(LaunchGeometry, RowsBeyondTheLimitOfYGoOnAlongZ) {
  const KernelTraits traits{.launch_rank = 2, .block = {1, 32}};
  const abi::LaunchContext launch = context_of({100'001, 64});
  const LaunchGrid grid = LaunchGeometry(traits).plan(launch, 256).value();
  EXPECT_EQ(Numbers({grid.blocks_z, grid.blocks_y, grid.blocks_x}), Numbers({2, 50'001, 2}));
  EXPECT_EQ(place_of(traits, launch, grid, {1, 49'999, 1, 0, 31}).value().id, launch.count - 1);
  EXPECT_FALSE(place_of(traits, launch, grid, {1, 50'000, 0, 0, 0}));
}

TEST(LaunchGeometry, RefusesMoreBlocksThanAGridHas) {
  const KernelTraits flat;
  EXPECT_TRUE(LaunchGeometry(flat).plan(context_of({most_blocks_along_x * 256}), 256));
  EXPECT_FALSE(LaunchGeometry(flat).plan(context_of({(most_blocks_along_x * 256) + 1}), 256));
}

}  // namespace
}  // namespace kjit
