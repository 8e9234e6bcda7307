#include "runtime/plan/copy_plans.hpp"

#include <gtest/gtest.h>

namespace kjit::detail {
namespace {

CopyPlan copy_of(const Shape& shape, const Strides& from, int bytes = 4) {
  const auto size = static_cast<std::size_t>(bytes);
  return {make_walk(nullptr, size, shape), make_walk(nullptr, size, shape, from),
          element_count(shape, size), bytes, nullptr};
}

TEST(PlanTranspose, TilesTheFastestDimensionOfEachSide) {
  const TransposePlan plan = plan_transpose(copy_of({2, 65, 3, 130}, {99999, -1, 65, 195})).value();
  EXPECT_EQ(plan.written.extent, 130);
  EXPECT_EQ(plan.written.source_stride, 195);
  EXPECT_EQ(plan.read.source_stride, -1);
  EXPECT_EQ(plan.read.destination_stride, 390);
  EXPECT_EQ(plan.inner_batch.extent, 3);
  EXPECT_EQ(plan.outer_batch.extent, 2);
  EXPECT_EQ(plan.tiles, 2U * 2 * 3 * 3);
  EXPECT_EQ(plan_transpose(copy_of({64, 64}, {1, 64}, 16)).value().tiles, 4U);
  EXPECT_EQ(plan_transpose(copy_of({1 << 17, 1 << 17}, {1, 1 << 17})).value().tiles, 1U << 22);
}

TEST(PlanTranspose, LeavesWhatTilesDoNotSuit) {
  EXPECT_FALSE(plan_transpose(copy_of({64, 64}, {256, 2})));
  EXPECT_FALSE(plan_transpose(copy_of({64, 64}, {0, 1})));
  EXPECT_FALSE(plan_transpose(copy_of({4096, 3}, {1, 4096})));
  EXPECT_FALSE(plan_transpose(copy_of({1 << 22, 1 << 22}, {1, 1 << 22})));
  CopyPlan misaligned = copy_of({64, 64}, {1, 64}, 8);
  CopyPlan by_index = misaligned;
  misaligned.word_bytes = 4;
  EXPECT_FALSE(plan_transpose(misaligned));
  by_index.source.array.axes[0].index = &by_index;
  EXPECT_FALSE(plan_transpose(by_index));
}

TEST(MayRepeat, UnlessEachStrideClearsTheShorterOnes) {
  const auto repeats = [](const Shape& shape, const Strides& strides) {
    return may_repeat(make_walk(nullptr, 12, shape, strides));
  };
  EXPECT_FALSE(repeats({3, 4}, {-1, 3}));
  EXPECT_FALSE(repeats({1, 4}, {0, 2}));
  EXPECT_FALSE(repeats({3, 0}, {0, 0}));
  EXPECT_TRUE(repeats({3, 4}, {0, 1}));
  EXPECT_TRUE(repeats({3, 4}, {-3, 1}));
  Walk by_index = make_walk(nullptr, 12, {2});
  by_index.array.axes[0].index = &by_index;
  EXPECT_TRUE(may_repeat(by_index));
}

TEST(CouldMixSources, OnlyWhereARepeatedElementTakesSeveralStores) {
  CopyPlan copy = copy_of({64, 64}, {1, 64}, 8);
  copy.may_repeat = true;
  EXPECT_FALSE(could_mix_sources(copy));
  copy.word_bytes = 4;
  EXPECT_TRUE(could_mix_sources(copy));
  copy = copy_of({64, 64}, {1, 64}, 16);
  EXPECT_FALSE(could_mix_sources(copy));
  copy.may_repeat = true;
  EXPECT_TRUE(could_mix_sources(copy));
  EXPECT_FALSE(plan_transpose(copy));
}

TEST(ContiguousFill, NeedsWholeElementsWithNoGaps) {
  EXPECT_TRUE(is_contiguous_fill({.destination = make_walk(nullptr, 12, {5}), .size = 12}));
  EXPECT_FALSE(is_contiguous_fill({.destination = make_walk(nullptr, 12, {5}, {2}), .size = 12}));
  EXPECT_FALSE(is_contiguous_fill({.destination = make_walk(nullptr, 300, {5}), .size = 256}));
}

}  // namespace
}  // namespace kjit::detail
