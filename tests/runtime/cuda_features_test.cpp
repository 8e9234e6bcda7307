// Variables, attributes, shared memory, cooperative and cluster launches, and textures.

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

using CudaFeatures = CudaTest;
using Textures = CudaTest;

TEST_F(CudaFeatures, VariablesAreSizedArraysOfEachDeviceInStreamOrder) {
  STOP_IF_STANDING_IN();
  const auto module = kjit::Module::from_cuda(R"(
    __constant__ float weights[3] = {1, 2, 3};
    namespace ns { static __device__ float total; }
    __global__ void sum() { ns::total += weights[0] + weights[1] + weights[2]; })");
  const kjit::Kernel sum = module.kernel("sum");
  const kjit::Array<float> total = module.global<float>("ns::total");
  const kjit::Stream stream;
  kjit::copy(module.global<float>("weights"), kjit::from_vector<float>({10, 20, 30}));
  delay(stream);
  sum.launch(stream, kjit::Grid{});
  EXPECT_THAT(total.to_vector(), ElementsAre(60));

  const kjit::DeviceScope elsewhere(second_context());
  sum.launch(kjit::Grid{});
  EXPECT_THAT(module.global<float>("ns::total").to_vector(), ElementsAre(6));
  EXPECT_REFUSED(ArgumentError, "has 12 bytes", module.global<double>("weights"));
  EXPECT_REFUSED(ArgumentError, "its variables are", module.global<float>("nope"));
}

constexpr const char* shared_source = R"(
__constant__ int one[4] = {1};
__global__ void last(int bytes, int* out) {
  __shared__ volatile int fixed[256];
  extern __shared__ volatile char dynamic[];
  fixed[threadIdx.x] = one[threadIdx.x];
  dynamic[bytes - 1] = 2;
  *out += fixed[0] + dynamic[bytes - 1];
})";

TEST_F(CudaFeatures, AKernelTellsItsResourcesAndOccupancy) {
  STOP_IF_STANDING_IN();
  const kjit::Kernel kernel =
      kjit::Module::from_cuda(shared_source, {.flags = {"-maxrregcount=32"}}).kernel("last");
  const kjit::KernelAttributes attributes = kernel.attributes();
  EXPECT_THAT(attributes.registers, AllOf(testing::Gt(0), testing::Le(32)));
  EXPECT_EQ(std::tuple(attributes.static_shared_bytes, attributes.local_bytes,
                       attributes.constant_bytes, attributes.max_threads_per_block),
            std::tuple(1024, 0, 16, 1024));
  EXPECT_GT(kernel.occupancy(128), kernel.occupancy(128, 60'000));
  EXPECT_GT(kernel.occupancy(kernel.suggested_block_size()), 0);
  EXPECT_THROW(axpy().attributes(cpu()), kjit::UnsupportedError);
}

TEST_F(CudaFeatures, DynamicSharedMemoryIsOptedInUpToTheLimit) {
  STOP_IF_STANDING_IN();
  int limit = 0;
  BARE(cuDeviceGetAttribute, &limit, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0);
  const int most = limit - 1024;
  const kjit::Kernel kernel = kjit::Module::from_cuda(shared_source).kernel("last");
  const kjit::Array<int> out = kjit::zeros<int>(1);
  for (const int bytes : {48 << 10, most})
    kernel.launch(kjit::Grid{.shared_bytes = bytes}, bytes, out);
  EXPECT_REFUSED(ArgumentError, "the limit of " + std::to_string(most),
                 kernel.launch(kjit::Grid{.shared_bytes = most + 1}, 1, out));
  EXPECT_REFUSED(ArgumentError, "2147483647 x 65535 x 65535",
                 kernel.launch(kjit::Grid{.blocks = {1, 65536}}, 1, out));
  EXPECT_REFUSED(ArgumentError, "needs int, got the long 1099511627776",
                 kernel.launch(kjit::Grid{}, 1L << 40, out));
  EXPECT_THAT(out.to_vector(), ElementsAre(6));
}

TEST_F(CudaFeatures, CooperativeAndClusterLaunches) {
  STOP_IF_STANDING_IN();
  const auto module = kjit::Module::from_cuda(R"(
    #include <cooperative_groups.h>
    namespace cg = cooperative_groups;
    __global__ void count(int* total, int* seen) { atomicAdd(total, 1); cg::this_grid().sync(); seen[blockIdx.x] = *total; }
    #if __CUDA_ARCH__ >= 900
    __global__ void rank(int* out) { out[blockIdx.x] = cg::this_cluster().block_rank(); }
    #endif)");
  const kjit::Kernel count = module.kernel("count");
  const int most = count.occupancy(256) * here().multiprocessor_count();
  const kjit::Array<int> seen = kjit::zeros<int>(most);
  count.launch(kjit::Grid{.blocks = most, .threads = 256, .cooperative = true}, kjit::zeros<int>(1),
               seen);
  EXPECT_THAT(seen.to_vector(), Each(most * 256));
  EXPECT_REFUSED(ArgumentError, "the limit of " + std::to_string(most),
                 count.launch(kjit::Grid{.blocks = most + 1, .threads = 256, .cooperative = true},
                              seen, seen));

  if (here().compute_capability().major < 9) GTEST_SKIP() << "no clusters";
  const kjit::Array<int> ranks = kjit::zeros<int>(4);
  module.kernel("rank").launch(kjit::Grid{.blocks = 4, .cluster = 2}, ranks);
  EXPECT_THAT(ranks.to_vector(), ElementsAre(0, 1, 0, 1));
  EXPECT_REFUSED(ArgumentError, "no multiple of its cluster",
                 module.kernel("rank").launch(kjit::Grid{.blocks = 3, .cluster = 2}, ranks));
}

constexpr const char* texture_source = R"(
template <class T> __global__ void at1(cudaTextureObject_t t, float x, float, float, T* out) { *out = tex1D<T>(t, x); }
template <class T> __global__ void at2(cudaTextureObject_t t, float x, float y, float, T* out) { *out = tex2D<T>(t, x, y); }
template <class T> __global__ void at3(cudaTextureObject_t t, float x, float y, float z, T* out) { *out = tex3D<T>(t, x, y, z); }
__global__ void stamp(cudaSurfaceObject_t s) { surf2Dwrite(make_ushort2(threadIdx.x, threadIdx.y), s, 4 * threadIdx.x, threadIdx.y); }
)";

template <class T = float>
T sample(const kjit::Texture& texture, double x, double y = 0, double z = 0) {
  const kjit::Array<T> out = kjit::zeros<T>(1);
  kjit::Module::from_cuda(texture_source)
      .kernel(kjit::name_expression<T>("at" + std::to_string(texture.array.shape().rank())))
      .launch(kjit::Grid{}, texture, x, y, z, out);
  return out.to_vector()[0];
}

using Options = kjit::TextureOptions;

TEST_F(Textures, HaveEachRankAndAreRefilledFromAnyArray) {
  const kjit::CudaArray volume(kjit::dtype_of<int>(), {2, 3, 4});
  const kjit::Texture texture(volume);
  volume.copy_from(kjit::arange<int>(24).reshape({2, 3, 4}));
  EXPECT_EQ(sample<int>(texture, 3, 1, 1), 19);
  volume.copy_from(kjit::arange<int>(24, cpu()).reshape({4, 3, 2}).transpose());
  EXPECT_EQ(sample<int>(texture, 3, 1, 1), 21);

  const kjit::CudaArray image(kjit::dtype_of<float>(), {2, 2});
  image.copy_from(kjit::arange<float>(4).reshape({2, 2}));
  EXPECT_EQ(sample(kjit::Texture(image, {.filter = Options::Filter::linear}), 1, 0.75), 1);
}

TEST_F(Textures, FollowTheirAddressAndReadModes) {
  const kjit::CudaArray line(kjit::dtype_of<std::uint8_t>(), 4);
  line.copy_from(kjit::from_vector<std::uint8_t>({51, 102, 153, 255}));
  using Address = Options::Address;
  for (const auto& [address, expected] : {std::pair(Address::wrap, 0.4),
                                          {Address::clamp, 1},
                                          {Address::mirror, 0.6},
                                          {Address::border, 0}}) {
    EXPECT_NEAR(sample(kjit::Texture(line, {.address = {address},
                                            .read = Options::Read::normalized_float,
                                            .normalized_coordinates = true}),
                       1.375),
                expected, 1e-6);
  }
  EXPECT_REFUSED(ArgumentError, "floating result",
                 kjit::Texture(line, {.filter = Options::Filter::linear}));
  EXPECT_REFUSED(ArgumentError, "normalized_coordinates",
                 kjit::Texture(line, {.address = {Address::wrap}}));
  EXPECT_REFUSED(ArgumentError, "of shape [4], got Array<float>",
                 line.copy_from(kjit::zeros<float>(4)));
  EXPECT_REFUSED(ArgumentError, "beyond the limit",
                 kjit::CudaArray(kjit::dtype_of<float>(), 1 << 30));
}

TEST_F(Textures, ASurfaceIsWrittenInStreamOrder) {
  const kjit::CudaArray image(kjit::dtype_of<std::uint16_t>(), {2, 2}, 2);
  const kjit::Array<std::uint16_t> host = kjit::zeros<std::uint16_t>({2, 2, 2}, cpu());
  const kjit::Kernel stamp = kjit::Module::from_cuda(texture_source).kernel("stamp");
  const kjit::Stream stream;
  delay(stream);
  stamp.launch(stream, kjit::Grid{.threads = {2, 2}}, kjit::Surface(image));
  image.copy_to(host);
  EXPECT_THAT(host.to_vector(), ElementsAre(0, 0, 1, 0, 0, 1, 1, 1));
}

}  // namespace
}  // namespace testing_kjit
