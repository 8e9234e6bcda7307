// The rules of grids, tensor maps, textures and vector types, with no device.

#include "runtime/plan/cuda_vectors.hpp"
#include "runtime/plan/grid_plan.hpp"
#include "runtime/plan/tensor_map_plan.hpp"
#include "runtime/plan/texture_plans.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

struct GridPlans : testing::Test {
  kjit::detail::GridPlan plan(const kjit::Grid& grid) const { return plan_grid(grid, rules, "k"); }

  kjit::detail::GridRules rules{{0x7fffffff, 65535, 65535}, {1024, 1024, 64}, 512, true, true};
};

TEST_F(GridPlans, OnlyAValidAndOrdinaryGridSkipsTheChecks) {
  EXPECT_TRUE(is_plain({.blocks = {9, 65535}, .threads = {32, 16}, .dependent = true}, rules));
  for (const kjit::Grid& grid : {kjit::Grid{.blocks = {1, 65536}},
                                 {.threads = 513},
                                 {.threads = 0},
                                 {.cooperative = true},
                                 {.cluster = 0}})
    EXPECT_FALSE(is_plain(grid, rules));
  rules.required_threads = kjit::Dim3(32);
  EXPECT_FALSE(is_plain({}, rules));
}

TEST_F(GridPlans, StateEachLimit) {
  EXPECT_REFUSED(ArgumentError, "limit of 2147483647 x 65535 x 65535",
                 plan({.blocks = {1, 65536}}));
  EXPECT_REFUSED(ArgumentError, "1 to 512 threads", plan({.threads = {32, 32}}));
  EXPECT_REFUSED(ArgumentError, "within 1024 x 1024 x 64", plan({.threads = {1, 1, 65}}));
  EXPECT_REFUSED(ArgumentError, "limit of 1 to 16", plan({.blocks = 32, .cluster = 32}));
  EXPECT_REFUSED(ArgumentError, "limit of 1 to 16", plan({.cluster = 0}));
  EXPECT_REFUSED(ArgumentError, "no multiple", plan({.blocks = 3, .cluster = 2}));
  kjit::Grid negative;
  negative.blocks.x = -1;
  EXPECT_REFUSED(ArgumentError, "a grid of -1 x 1 x 1", plan(negative));
  rules.most_cluster_blocks = 4;
  EXPECT_REFUSED(ArgumentError, "1 to 4 that its __launch_bounds__ set",
                 plan({.blocks = 8, .cluster = 8}));
}

TEST_F(GridPlans, DefaultSizesStandForTheRequiredOnes) {
  rules.required_threads = kjit::Dim3(32, 2);
  rules.required_cluster = kjit::Dim3(2, 3);
  EXPECT_THAT(plan({.blocks = {4, 9}}).threads, ElementsAre(32, 2, 1));
  EXPECT_THAT(plan({.blocks = {4, 9}}).cluster, ElementsAre(2, 3, 1));
  EXPECT_THAT(plan({.blocks = {4, 9}}).grid, ElementsAre(4, 9, 1));
  EXPECT_REFUSED(ArgumentError, "requires a block of 32 x 2 x 1 threads, got 64 x 1 x 1",
                 plan({.threads = 64}));
  EXPECT_REFUSED(ArgumentError, "compiled for clusters of 2 x 3 x 1", plan({.cluster = 6}));
  rules.grid_counts_clusters = true;
  EXPECT_THAT(plan({.blocks = {4, 9}, .threads = {32, 2}}).grid, ElementsAre(2, 3, 1));
}

TEST_F(GridPlans, AClusterOfOneIsPassedOnlyWhereItIsNeeded) {
  EXPECT_THAT(plan({}).cluster, Each(0));
  rules.needs_cluster = true;
  EXPECT_THAT(plan({}).cluster, Each(1));
}

TEST_F(GridPlans, AnOlderGpuRunsADependentLaunchInOrder) {
  EXPECT_TRUE(plan({.dependent = true}).dependent);
  rules.has_clusters = rules.has_dependent_launch = false;
  EXPECT_FALSE(plan({.dependent = true}).dependent);
  EXPECT_REFUSED(UnsupportedError, "capability 9.0", plan({.blocks = 2, .cluster = 2}));
}

TEST_F(GridPlans, ACooperativeGridIsCountedInWholeClusters) {
  const kjit::Grid grid{.blocks = 128, .cooperative = true, .cluster = 8};
  check_residency(grid, plan(grid), 16, "k");
  EXPECT_REFUSED(ArgumentError, "limit of 120 that can run at once, in 15 clusters of 8",
                 check_residency(grid, plan(grid), 15, "k"));
  EXPECT_REFUSED(ArgumentError, "8 blocks are portable", check_residency({}, plan(grid), 0, "k"));
}

template <class T>
kjit::detail::Walk walk_at(std::uintptr_t address, const kjit::Shape& shape,
                           const kjit::Strides& strides) {
  return kjit::detail::make_walk(reinterpret_cast<void*>(address), sizeof(T), shape, strides);
}

template <class T = float>
auto map_plan(const kjit::Shape& shape, const kjit::TensorMapOptions& options,
              const kjit::Strides& strides = {}, std::uintptr_t address = 512) {
  return plan_tensor_map(walk_at<T>(address, shape, strides), kjit::dtype_of<T>(), options);
}

TEST(TensorMapPlans, PutTheFastestDimensionFirst) {
  const auto plan =
      map_plan({3, 5, 7}, {.box = {2, 6, 4}, .element_strides = {1, 4, 1}}, {80, 8, 1});
  EXPECT_THAT(plan.extents, ElementsAre(7, 5, 3, 0, 0));
  EXPECT_THAT(plan.strides, ElementsAre(32, 320, 0, 0, 0));
  EXPECT_THAT(plan.box, ElementsAre(4, 6, 2, 0, 0));
  EXPECT_THAT(plan.element_strides, ElementsAre(1, 4, 1, 0, 0));
  EXPECT_EQ(plan.box_bytes(), 64);
  EXPECT_EQ(map_plan({1, 7}, {.box = {1, 4}}).strides[0] % 16, 0U);
}

TEST(TensorMapPlans, HaveUpToFiveDimensions) {
  EXPECT_THAT(map_plan({2, 3, 4, 5, 8}, {.box = {1, 1, 1, 1, 4}}).extents,
              ElementsAre(8, 5, 4, 3, 2));
  EXPECT_REFUSED(ArgumentError, "at most 5 dimensions",
                 map_plan({1, 2, 3, 4, 5, 8}, {.box = {1, 1, 1, 1, 1, 4}}));
}

TEST(TensorMapPlans, StateEachRule) {
  using Map = kjit::TensorMapOptions;
  const Map tile{.box = {8, 8}};
  EXPECT_REFUSED(ArgumentError, "1, 2, 4 or 8 bytes", map_plan<std::complex<double>>({8, 8}, tile));
  EXPECT_REFUSED(ArgumentError, "starts 4 bytes past", map_plan({8, 8}, tile, {}, 516));
  EXPECT_REFUSED(ArgumentError, "dimension 0 has 28", map_plan({8, 7}, tile));
  EXPECT_REFUSED(ArgumentError, "dimension 0 has -32", map_plan({8, 8}, tile, {-8, 1}));
  EXPECT_REFUSED(ArgumentError, "below 2^40", map_plan({2, 8}, tile, {1L << 38, 1}));
  EXPECT_REFUSED(ArgumentError, "stride of 1 along the last", map_plan({8, 8}, tile, {1, 8}));
  EXPECT_REFUSED(ArgumentError, "from 1 to 2^32", map_plan({0, 8}, tile));
  EXPECT_REFUSED(ArgumentError, "from 1 to 2^32", map_plan((1L << 32) + 1, {.box = 4}));
  EXPECT_REFUSED(ArgumentError, "each of the array's 2 dimensions, got [8]",
                 map_plan({8, 8}, {.box = 8}));
  EXPECT_REFUSED(ArgumentError, "box must be from 1 to 256", map_plan({8, 8}, {.box = {257, 8}}));
  EXPECT_REFUSED(ArgumentError, "multiple of 16 bytes, but [8, 6] gives 24",
                 map_plan({8, 8}, {.box = {8, 6}}));
  EXPECT_REFUSED(ArgumentError, "swizzle's 64 bytes",
                 map_plan(8, {.box = 20, .swizzle = Map::Swizzle::bytes64}));
  EXPECT_REFUSED(ArgumentError, "strides must be from 1 to 8",
                 map_plan(8, {.box = 8, .element_strides = 9}));
  EXPECT_REFUSED(ArgumentError, "last element stride must be 1",
                 map_plan(8, {.box = 8, .element_strides = 2}));
  EXPECT_REFUSED(ArgumentError, "NaN only for",
                 map_plan<int>(8, {.box = 8, .fill = Map::Fill::nan}));
  Map mixed{.box = 8, .interleave = Map::Interleave::bytes32};
  EXPECT_REFUSED(ArgumentError, "at least 3 dimensions", map_plan(8, mixed));
  mixed.box = {2, 2, 2};
  EXPECT_REFUSED(ArgumentError, "needs Swizzle::bytes32", map_plan({8, 8, 8}, mixed));
  mixed.swizzle = Map::Swizzle::bytes32;
  EXPECT_REFUSED(ArgumentError, "multiples of 32 bytes", map_plan({8, 8, 4}, mixed));
}

template <class T = float>
auto texture_plan(const kjit::Shape& shape, const kjit::Strides& strides = {}, int channels = 1,
                  const kjit::TextureOptions& options = {}, std::uintptr_t address = 512) {
  return kjit::detail::plan_linear_texture(walk_at<T>(address, shape, strides), kjit::dtype_of<T>(),
                                           channels, options, {512, 1000, 32, 4096, {100, 200}});
}

TEST(TexturePlans, FindTexelsAndPitch) {
  EXPECT_EQ(texture_plan({3, 5}, {8, 1}).pitch, 32U);
  EXPECT_EQ(texture_plan({1, 9}).pitch, 64U);
  EXPECT_EQ(texture_plan({3, 6, 4}, {}, 4).pitch, 96U);
  EXPECT_EQ(texture_plan({7, 2}, {}, 2).texels.shape, kjit::Shape(7));
}

TEST(TexturePlans, StateEachRule) {
  EXPECT_REFUSED(ArgumentError, "limit of 1000", texture_plan(1001));
  EXPECT_REFUSED(ArgumentError, "limit of [100, 200]", texture_plan({101, 8}));
  EXPECT_REFUSED(ArgumentError, "multiple of 512 bytes", texture_plan(8, {}, 1, {}, 516));
  EXPECT_REFUSED(ArgumentError, "multiple of 32 bytes apart", texture_plan({3, 5}));
  EXPECT_REFUSED(ArgumentError, "the limit of 4096, got 8192", texture_plan({3, 5}, {2048, 1}));
  EXPECT_REFUSED(ArgumentError, "must be contiguous", texture_plan(8, 2));
  EXPECT_REFUSED(ArgumentError, "1 or 2 dimensions", texture_plan({2, 2, 8}));
  EXPECT_REFUSED(ArgumentError, "dimension of 4, got the shape [8, 2]",
                 texture_plan({8, 2}, {}, 4));
  EXPECT_REFUSED(ArgumentError, "got 1 of double", texture_plan<double>(8));
  EXPECT_REFUSED(ArgumentError, "read by index",
                 texture_plan(8, {}, 1, {.normalized_coordinates = true}));
  EXPECT_REFUSED(ArgumentError, "layered CudaArray has 2 to 3",
                 kjit::detail::check_cuda_array({kjit::dtype_of<float>(), 1, 8, true}));
}

TEST(CudaVectors, AreKnownByName) {
  const auto known = [](const char* type) {
    const auto vector = kjit::detail::cuda_vector_behind(type);
    return vector ? vector->component.name() + ' ' + std::to_string(vector->count) + ' ' +
                        std::to_string(vector->alignment)
                  : "";
  };
  EXPECT_EQ(known("const float4*"), "float 4 16");
  EXPECT_EQ(known("uchar3*"), "unsigned char 3 1");
  EXPECT_EQ(known("longlong2*"), "long 2 16");
  EXPECT_EQ(known("double4*"), "double 4 16");
  EXPECT_EQ(known("double4_32a*"), "double 4 32");
  EXPECT_EQ(known("__nv_bfloat162*"), "kjit::bfloat16 2 4");
  EXPECT_EQ(known("__nv_fp8x4_e5m2*"), "kjit::fp8_e5m2 4 4");
  for (const char* other :
       {"float4", "float4**", "float*", "float5*", "my::float4*", "__nv_bfloat16*"})
    EXPECT_EQ(known(other), "") << other;
}

}  // namespace
}  // namespace testing_kjit
