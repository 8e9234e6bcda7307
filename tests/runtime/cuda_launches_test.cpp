// Dependent launches, what kernels require of a grid, native handles, and a device's reserves.

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

struct HopperLaunches : GpuTest {
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && here().compute_capability().major < 9)
      GTEST_SKIP() << "it needs capability 9.0";
  }
};

const kjit::Module& launches_module() {
  static const kjit::Module module = kjit::Module::from_cuda(R"(
    extern "C" __global__ void step(int* x) {
      cudaGridDependencySynchronize();
      *x += 1;
      cudaTriggerProgrammaticLaunchCompletion();
    }
    // Lets its dependents start, and then gives one a while to answer.
    __global__ void offer(volatile int* answer, int naps, int* out) {
      cudaTriggerProgrammaticLaunchCompletion();
      while (naps-- > 0 && *answer == 0) __nanosleep(1000000);
      *out = 1 + *answer;
    }
    __global__ void answer(volatile int* answer) { *answer = 1; }

    __device__ void report(int* out) {
      if (threadIdx.x + threadIdx.y != 0) return;
      atomicAdd(out, 1), out[1] = blockDim.x * blockDim.y, out[2] = __clusterSizeInBlocks();
    }
    __global__ void __cluster_dims__(8, 1, 1) eights(int* out) { report(out); }
    __global__ void __cluster_dims__() any_cluster(int* out) { report(out); }
    __global__ void __launch_bounds__(128, 1, 4) few(int* out) { report(out); }
    #if __CUDACC_VER_MAJOR__ >= 13
    __global__ void __block_size__((32, 2, 1), (2, 1, 1)) sized(int* out) { report(out); }
    #endif)");
  return module;
}

/// The blocks that ran, the threads of each, and the blocks of each cluster.
std::vector<int> report_of(const kjit::Kernel& kernel, const kjit::Grid& grid) {
  const kjit::Array<int> out = kjit::zeros<int>(3);
  kernel.launch(grid, out);
  return out.to_vector();
}

TEST_F(HopperLaunches, AChainOfDependentsKeepsItsOrder) {
  const kjit::Kernel step = launches_module().kernel("step");
  const kjit::Array<int> x = kjit::zeros<int>(1);
  const kjit::Stream other;
  const auto chain = [&] {
    x.fill(1000);
    for (int i = 0; i < 200; ++i) step.launch(kjit::Grid{.dependent = true}, x);
  };
  chain();
  step.launch(other, kjit::Grid{.dependent = true}, x);
  EXPECT_THAT(x.to_vector(), ElementsAre(1201));
  kjit::capture(chain).launch();
  EXPECT_THAT(x.to_vector(), ElementsAre(1200));
}

TEST_F(HopperLaunches, ADependentOverlapsItsOwnStreamAndNoOther) {
  const kjit::Kernel offer = launches_module().kernel("offer");
  const kjit::Kernel answer = launches_module().kernel("answer");
  offer.attributes(), answer.attributes();  // Loading between the two would order them.
  const kjit::Stream origin = kjit::current_stream();
  const kjit::Stream other;
  for (const bool is_captured : {false, true}) {
    for (const bool is_apart : {false, true}) {
      const kjit::Array<int> flag = kjit::zeros<int>(1);
      const kjit::Array<int> out = kjit::zeros<int>(1);
      const auto work = [&] {
        other.wait(origin);
        offer.launch(origin, kjit::Grid{}, flag, is_apart ? 50 : 10'000, out);
        answer.launch(is_apart ? other : origin, kjit::Grid{.dependent = true}, flag);
      };
      is_captured ? kjit::capture(work).launch() : work();
      EXPECT_THAT(out.to_vector(), ElementsAre(is_apart ? 1 : 2)) << "captured: " << is_captured;
    }
  }
}

TEST_F(HopperLaunches, ClustersHaveStatedLimits) {
  const kjit::Kernel eights = launches_module().kernel("eights");
  kjit::Grid grid{.shared_bytes = eights.attributes().dynamic_shared_capacity, .cooperative = true};
  const int most = 8 * eights.cluster_occupancy(grid);
  grid.blocks = most;
  EXPECT_THAT(report_of(eights, grid), ElementsAre(most, 1, 8));
  grid.blocks = most + 8;
  EXPECT_REFUSED(ArgumentError, "the limit of " + std::to_string(most), report_of(eights, grid));
  EXPECT_EQ(eights.attributes().required_cluster, kjit::Dim3(8));

  const kjit::Kernel few = launches_module().kernel("few");
  EXPECT_THAT(report_of(few, {.blocks = 8, .cluster = 4}), ElementsAre(8, 1, 4));
  EXPECT_REFUSED(ArgumentError, "limit of 1 to 4", report_of(few, {.blocks = 8, .cluster = 8}));
  EXPECT_EQ(few.attributes().max_blocks_per_cluster, 4);
}

TEST_F(HopperLaunches, AKernelThatNeedsClustersTakesAnySize) {
  const kjit::Kernel kernel = launches_module().kernel("any_cluster");
  for (const int size : {1, 2, 16})
    EXPECT_THAT(report_of(kernel, {.blocks = 16, .cluster = size}), ElementsAre(16, 1, size));
  EXPECT_TRUE(kernel.attributes().needs_cluster);
  EXPECT_TRUE(kernel.attributes().allows_non_portable_cluster);
}

#if CUDA_VERSION >= 13000
TEST_F(HopperLaunches, BlockSizeKernelsRunTheBlocksAskedForFromAnyFile) {
  const Scratch folder;
  std::vector modules = {launches_module()};
  for (const char* name : {"a.kjb", "a.ptx"}) {
    const bool is_ptx = std::string_view(name).ends_with("ptx");
    launches_module().save(folder / name, {is_ptx ? kjit::Target("compute_90") : here().target()});
    modules.push_back(kjit::Module::from_file(folder / name));
  }
  for (const kjit::Module& module : modules) {
    const kjit::Kernel sized = module.kernel("sized");
    EXPECT_THAT(report_of(sized, {.blocks = 6}), ElementsAre(6, 64, 2));
    EXPECT_THAT(
        report_of(sized, {.blocks = 6, .threads = {32, 2}, .cooperative = true, .cluster = 2}),
        ElementsAre(6, 64, 2));
    EXPECT_REFUSED(ArgumentError, "requires a block of 32 x 2 x 1",
                   report_of(sized, {.threads = 128}));
    EXPECT_REFUSED(ArgumentError, "no multiple of its cluster", report_of(sized, {.blocks = 3}));
  }
}
#endif

using CudaLaunches = CudaTest;

kjit::Module module_like_tritons() {
  return kjit::Module::from_binary(std::string_view(R"(# 1 "width.ptx"
    .version 7.0
    .target sm_75
    .address_size 64
    .visible .entry width(.param .align 8 .b8 out[010]) .reqntid 0x80 {
      .reg .b32 n;
      .reg .b64 p;
      ld.param.u64 p, [out];
      mov.u32 n, %ntid.x;
      st.u32 [p], n;
      ret;
    })"));
}

TEST_F(CudaLaunches, ARequiredBlockIsStatedAndSuggested) {
  const kjit::Kernel kernel = module_like_tritons().kernel("width");
  EXPECT_EQ(kernel.suggested_block_size(), 128);
  EXPECT_EQ(kernel.attributes().required_threads, kjit::Dim3(128));
  EXPECT_EQ(report_of(kernel, {.threads = 128})[0], 128);
  EXPECT_EQ(report_of(kernel, {})[0], 128);
  EXPECT_REFUSED(ArgumentError, "requires a block of 128 x 1 x 1 threads, got 64 x 1 x 1",
                 report_of(kernel, {.threads = 64}));
}

TEST_F(CudaLaunches, AttributesFollowTheCarveoutAndTheOptIn) {
  STOP_IF_STANDING_IN();
  const kjit::Kernel kernel = module_like_tritons().kernel("width");
  const kjit::KernelAttributes first = kernel.attributes();
  const auto [major, minor] = here().compute_capability();
  EXPECT_EQ(std::pair(first.ptx_version, first.binary_version),
            std::pair(75, (10 * major) + minor));
  EXPECT_EQ(first.shared_carveout, std::nullopt);
  EXPECT_EQ(first.max_dynamic_shared_bytes, 48 << 10);
  report_of(kernel, {.shared_bytes = first.dynamic_shared_capacity});
  EXPECT_EQ(kernel.attributes().max_dynamic_shared_bytes, first.dynamic_shared_capacity);

  const int by_default = kernel.occupancy(128, 16 << 10);
  kernel.set_shared_carveout(10);
  EXPECT_EQ(kernel.attributes().shared_carveout, 10);
  EXPECT_LT(kernel.occupancy(128, 16 << 10), by_default);
  kernel.set_shared_carveout(std::nullopt);
  EXPECT_EQ(kernel.occupancy(128, 16 << 10), by_default);
  EXPECT_REFUSED(ArgumentError, "0 to 100 percent, got 101", kernel.set_shared_carveout(101));
}

TEST_F(CudaLaunches, NativeHandlesServeTheBareDriver) {
  STOP_IF_STANDING_IN();
  const kjit::Module module = module_like_tritons();
  const kjit::Kernel kernel = module.kernel("width");
  const BareContext context;
  CUfunction function = nullptr;
  BARE(cuModuleGetFunction, &function, module.native_handle(), "width");
  EXPECT_EQ(function, kernel.native_handle());
  EXPECT_REFUSED(UnsupportedError, "no one CUmodule",
                 kjit::Module::from_dialect(axpy_source).native_handle());

  const kjit::Array<int> out = kjit::zeros<int>(1);
  const kjit::Graph graph = kjit::capture([&] { kernel.launch(kjit::Grid{}, out); });
  std::size_t nodes = 0;
  BARE(cuGraphGetNodes, graph.native_handle(), nullptr, &nodes);
  EXPECT_EQ(nodes, 1U);
  BARE(cuGraphLaunch, graph.native_executable(), kjit::current_stream().native_handle());
  EXPECT_THAT(out.to_vector(), ElementsAre(128));
}

TEST_F(CudaLaunches, TheHeapStackAndPrintfBufferCanBeSized) {
  STOP_IF_STANDING_IN();
  const kjit::Device gpu = kjit::Device::wrap(create_context(0));  // No kernel has run in it.
  const kjit::DeviceScope scope(gpu);
  gpu.set_heap_size(64 << 20);
  gpu.set_stack_size(2048);
  gpu.set_printf_buffer_size(16 << 20);
  EXPECT_REFUSED(ArgumentError, "beyond the limit of", gpu.set_printf_buffer_size(1L << 40));
  EXPECT_REFUSED(ArgumentError, "512 KiB", gpu.set_stack_size(1 << 20));
  EXPECT_THAT((std::array{gpu.heap_size(), gpu.stack_size(), gpu.printf_buffer_size()}),
              ElementsAre(64 << 20, 2048, 16 << 20));

  const auto module =
      kjit::Module::from_cuda("__global__ void k(void** p) { *p = malloc(32 << 20); }");
  const auto block = kjit::zeros<std::uint64_t>(1);
  module.kernel("k").launch(kjit::Grid{}, block);
  EXPECT_NE(block.to_vector()[0], 0U);
  EXPECT_REFUSED(ArgumentError, "before any kernel that calls malloc",
                 gpu.set_heap_size(128 << 20));
  EXPECT_REFUSED(UnsupportedError, "during a capture",
                 kjit::capture([&] { gpu.set_stack_size(4096); }));
}

TEST(CpuLaunches, HaveNoNativeHandlesOrReserves) {
  const kjit::Device cpu = kjit::device("cpu");
  const kjit::DeviceScope scope(cpu);
  EXPECT_EQ(module_like_tritons().native_handle(), nullptr);
  EXPECT_EQ(module_like_tritons().kernel("width").native_handle(), nullptr);
  EXPECT_EQ(kjit::capture([] {}).native_handle(), nullptr);
  EXPECT_REFUSED(UnsupportedError, "the CPU has no heap", cpu.set_heap_size(1 << 20));
  EXPECT_REFUSED(UnsupportedError, "no tensor maps",
                 kjit::TensorMap(kjit::zeros<float>(8), {.box = 4}));
}

}  // namespace
}  // namespace testing_kjit
