// Whole CUDA kernels, on every device. On the CPU each also runs under all checks, which must find
// nothing.

#include <algorithm>
#include <numeric>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit::ptx {
namespace {

class CudaKernels : public EveryDeviceTest {
 protected:
  /// Runs `k(int* out)`, and expects `wanted(i)` in each element.
  template <class Wanted>
  static void expect(const std::string& source, const kjit::Grid& grid, int count, Wanted wanted,
                     kjit::CompileOptions options = {}) {
    std::vector<int> values;
    values.reserve(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) values.push_back(static_cast<int>(wanted(i)));
    for (const kjit::Checks& checks : {kjit::Checks(), kjit::Checks::all()}) {
      if (checks.any() && here().is_cuda()) continue;
      options.checks = checks;
      const auto out = kjit::zeros<int>(count);
      kjit::Module::from_cuda(source, options).kernel("k").launch(grid, out);
      EXPECT_EQ(out.to_vector(), values) << (checks.any() ? "under checks" : "");
    }
  }
};
FOR_CPU_AND_CUDA(CudaKernels);

TEST_P(CudaKernels, KnowTheirPlaceInThreeDimensions) {
  expect(R"(__global__ void k(int* out) {
      const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
      const int local = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
      out[block * 30 + local] = block * 1000 + threadIdx.z * 100 + threadIdx.y * 10 + threadIdx.x; })",
         {.blocks = {2, 3, 4}, .threads = {5, 3, 2}}, 720,
         [](int i) { return (i / 30 * 1000) + (i % 30 / 15 * 100) + (i % 15 / 5 * 10) + (i % 5); });
}

TEST_P(CudaKernels, DivideNumbersOf128Bits) {
  expect(R"(__global__ void k(int* out) {
      const __int128 divisor = (__int128{1} << threadIdx.x) + 1000;
      const __int128 number = -divisor * (threadIdx.x + 1) - 7;
      out[threadIdx.x] = number / divisor * 10 + number % divisor; })",
         {.threads = {100}}, 100, [](int i) { return (-10 * (i + 1)) - 7; },
         {.flags = {"--device-int128"}});
}

TEST_P(CudaKernels, ShareStaticAndDynamicMemoryAcrossBarriersThatSomeHaveLeft) {
  expect(R"(__constant__ int steps[3] = {1, 2, 3};
    __global__ void k(int* out) {
      __shared__ short first[100];
      extern __shared__ int second[];
      const int t = threadIdx.x;
      if (t >= 100) return;
      int kept[7];
      for (int i = 0; i < 7; ++i) kept[(i + t) % 7] = i;
      first[t] = t;
      for (int round = 0; round < 3; ++round) {
        __syncthreads();
        second[20000 + t] = first[(t + steps[round]) % 100];
        __syncthreads();
        first[t] = second[20000 + t];
      }
      out[blockIdx.x * 100 + t] = first[t] + 1000 * kept[t % 7] + kept[(t + 3) % 7]; })",
         {.blocks = {3}, .threads = {128}, .shared_bytes = 80400}, 300,
         [](int i) { return ((i + 6) % 100) + 3; });
}

TEST_P(CudaKernels, RunAWarpInStepOverVolatileMemory) {
  expect(R"(__global__ void k(int* out) {
      __shared__ int room[96];
      volatile int* v = room;
      const int t = threadIdx.x;
      room[t] = 0, room[t + 32] = t % 3 == 0, room[t + 64] = 0;
      __syncwarp();
      for (int step = 1; step < 32; step *= 2) v[32 + t] += v[32 + t - step];
      out[t] = v[32 + t]; })",
         {.threads = {32}}, 32, [](int i) { return (i / 3) + 1; });
}

TEST_P(CudaKernels, TakeTurnsAtALock) {
  expect(R"(__device__ int lock;
    __global__ void k(int* out) {
      while (atomicCAS(&lock, 0, 1) != 0) {}
      __threadfence();
      out[0] += 1;
      __threadfence();
      atomicExch(&lock, 0); })",
         {.blocks = {6}, .threads = {70}}, 1, [](int) { return 420; });
}

TEST_P(CudaKernels, WaitForBlocksThatHaveNotStarted) {
  expect(R"(__device__ volatile int turn;
    __global__ void k(int* out) {
      const int mine = gridDim.x - 1 - blockIdx.x;
      if (threadIdx.x == 0) { while (turn != mine) {} __threadfence(); }
      __syncthreads();
      out[threadIdx.x] = out[threadIdx.x] * 2 % 1001 + blockIdx.x;
      __syncthreads();
      if (threadIdx.x == 0) { __threadfence(); turn = mine + 1; } })",
         {.blocks = {40}, .threads = {64}}, 64, [](int) {
           int value = 0;
           for (int block = 39; block >= 0; --block) value = (value * 2 % 1001) + block;
           return value;
         });
}

TEST_P(CudaKernels, LetTheLastBlockFinishASum) {
  expect(R"(__device__ unsigned done;
    __device__ int parts[50];
    __global__ void k(int* out) {
      __shared__ bool is_last;
      if (threadIdx.x == 0) {
        parts[blockIdx.x] = blockIdx.x;
        __threadfence();
        is_last = atomicInc(&done, gridDim.x) == gridDim.x - 1;
      }
      __syncthreads();
      if (is_last && threadIdx.x < 50) atomicAdd(out, parts[threadIdx.x]); })",
         {.blocks = {50}, .threads = {64}}, 1, [](int) { return 49 * 25; });
}

TEST_P(CudaKernels, UseCooperativeGroupsUpToTheWholeGrid) {
  expect(R"(#include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    #include <cooperative_groups/scan.h>
    namespace cg = cooperative_groups;
    __device__ int sums[20 * 128];
    __global__ void k(int* out) {
      const auto grid = cg::this_grid();
      const int i = grid.thread_rank();
      const auto block = cg::this_thread_block();
      sums[i] = cg::reduce(cg::tiled_partition<8>(block), i, cg::plus<int>()) +
                cg::reduce(cg::tiled_partition<64>(block), 1, cg::plus<int>());
      grid.sync();
      const auto alike = cg::labeled_partition(cg::tiled_partition<32>(block), i % 2);
      out[i] = sums[grid.size() - 1 - i] + cg::inclusive_scan(alike, 1); })",
         {.blocks = {20}, .threads = {128}, .cooperative = true}, 2560,
         [](int i) { return ((2559 - i) / 8 * 64) + 28 + 64 + (i % 32 / 2) + 1; });
}

TEST_P(CudaKernels, AggregateAtomicsAmongTheActiveLanes) {
  expect(R"(#include <cooperative_groups.h>
    __global__ void k(int* out) {
      if (threadIdx.x % 3 != 0) return;
      const auto active = cooperative_groups::coalesced_threads();
      int first = 0;
      if (active.thread_rank() == 0) first = atomicAdd(out, active.size());
      out[1 + active.shfl(first, 0) + active.thread_rank()] = 1; })",
         {.blocks = {2}, .threads = {96}}, 65, [](int i) { return i == 0 ? 64 : 1; });
}

TEST_P(CudaKernels, SortScanAndReduceWithCub) {
  expect(R"(#include <cub/cub.cuh>
    __global__ void k(int* out) {
      using Sort = cub::BlockRadixSort<int, 64, 3>;
      using Merge = cub::BlockMergeSort<int, 64, 3>;
      using Scan = cub::BlockScan<int, 64>;
      using Reduce = cub::BlockReduce<float, 64>;
      using Store = cub::BlockStore<int, 64, 3, cub::BLOCK_STORE_WARP_TRANSPOSE>;
      __shared__ union { Sort::TempStorage sort; Merge::TempStorage merge; Scan::TempStorage scan;
                         Reduce::TempStorage reduce; Store::TempStorage store; } room;
      int keys[3];
      for (int i = 0; i < 3; ++i) keys[i] = (threadIdx.x * 3 + i) * 77 % 192;
      Sort(room.sort).SortDescending(keys);
      __syncthreads();
      Merge(room.merge).Sort(keys, [](int a, int b) { return a < b; });
      __syncthreads();
      Scan(room.scan).InclusiveSum(keys, keys);
      __syncthreads();
      const float total = Reduce(room.reduce).Sum(1.0f, 41);
      if (threadIdx.x == 0) keys[0] = total;
      __syncthreads();
      Store(room.store).Store(out, keys, 190); })",
         {.threads = {64}}, 190, [](int i) { return i == 0 ? 41 : i * (i + 1) / 2; });
}

TEST_P(CudaKernels, UseLibcudacxxsBarriersAtomicsAndCopies) {
  expect(R"(#include <cooperative_groups.h>
    #include <cuda/atomic>
    #include <cuda/barrier>
    #include <cuda/semaphore>
    __device__ __align__(16) int source[128];
    __device__ cuda::binary_semaphore<cuda::thread_scope_device> guard(1);
    __global__ void k(int* out) {
      __shared__ __align__(16) int tile[128];
      __shared__ __align__(8) char room[sizeof(cuda::barrier<cuda::thread_scope_block>)];
      auto& barrier = *reinterpret_cast<cuda::barrier<cuda::thread_scope_block>*>(room);
      const auto block = cooperative_groups::this_thread_block();
      if (threadIdx.x == 0) init(&barrier, block.size());
      source[threadIdx.x] = threadIdx.x;
      block.sync();
      cuda::memcpy_async(block, tile, source, cuda::aligned_size_t<16>(sizeof tile), barrier);
      barrier.arrive_and_wait();
      out[threadIdx.x] = tile[127 - threadIdx.x];
      cuda::atomic_ref<int, cuda::thread_scope_device>(out[128]).fetch_max(threadIdx.x);
      guard.acquire();
      ++out[129];
      guard.release(); })",
         {.threads = {128}}, 130, [](int i) { return i < 128 ? 127 - i : i - 1; });
}

TEST_P(CudaKernels, PassDataBetweenWarpsAtNamedBarriers) {
  expect(R"(__global__ void k(int* out) {
      __shared__ int box[32];
      const int lane = threadIdx.x % 32;
      for (int round = 0; round < 4; ++round) {
        if (threadIdx.x >= 32) {
          if (round > 0) asm volatile("bar.sync 2, 64;" ::: "memory");
          box[lane] = round * 32 + lane;
          asm volatile("bar.arrive 1, 64;" ::: "memory");
        } else {
          asm volatile("bar.sync 1, 64;" ::: "memory");
          out[round * 32 + 31 - lane] = box[31 - lane];
          if (round < 3) asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
      } })",
         {.threads = {64}}, 128, [](int i) { return i; });
}

TEST_P(CudaKernels, MultiplyOnTensorCores) {
  expect(R"(#include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void k(int* out) {
      __shared__ __align__(32) half a[16][16], b[16][16];
      __shared__ __align__(32) float c[16][16];
      for (int i = threadIdx.x; i < 256; i += 32) a[i / 16][i % 16] = i / 16 == i % 16 ? 2 : 0, b[i / 16][i % 16] = i;
      __syncwarp();
      fragment<matrix_a, 16, 16, 16, half, row_major> left;
      fragment<matrix_b, 16, 16, 16, half, col_major> right;
      fragment<accumulator, 16, 16, 16, float> sum;
      fill_fragment(sum, 1);
      load_matrix_sync(left, &a[0][0], 16);
      load_matrix_sync(right, &b[0][0], 16);
      mma_sync(sum, left, right, sum);
      store_matrix_sync(&c[0][0], sum, 16, mem_row_major);
      __syncwarp();
      for (int i = threadIdx.x; i < 256; i += 32) out[i] = c[i / 16][i % 16]; })",
         {.threads = {32}}, 256, [](int i) { return 1 + (2 * ((i % 16 * 16) + (i / 16))); });
}

constexpr const char* calling_source = R"(
  __device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
  __device__ __noinline__ int rotate(int value, int turns) {
    __shared__ int box[64];
    if (turns == 0) return value;
    __syncthreads();
    box[threadIdx.x] = value;
    __syncthreads();
    return rotate(box[(threadIdx.x + 1) % 64], turns - 1) + 100;
  }
  struct Shape { __device__ virtual int area() const = 0; __device__ virtual ~Shape() {} };
  struct Square : Shape { int side; __device__ Square(int s) : side(s) {} __device__ int area() const override { return side * side; } };
  struct Line : Shape { __device__ int area() const override { return 0; } };
  __device__ int twice(int x) { return 2 * x; }
  __device__ int (*table[2])(int) = {fib, twice};
  __global__ void k(int* out) {
    const int t = threadIdx.x;
    Shape* shape = t % 2 ? static_cast<Shape*>(new Square(t)) : new Line;
    out[t] = rotate(t, 3) + 1000 * table[t % 2](t % 8) + shape->area();
    delete shape; })";

TEST_P(CudaKernels, RecurseAndCallThroughPointersWithOrWithoutOptimising) {
  const auto wanted = [](int t) {
    return ((t + 3) % 64) + 300 +
           (t % 2 != 0 ? (2000 * (t % 8)) + (t * t)
                       : 1000 * std::array{0, 1, 3, 8}.at(static_cast<std::size_t>(t % 8 / 2)));
  };
  expect(calling_source, {.threads = {64}}, 64, wanted);
  expect(calling_source, {.threads = {64}}, 64, wanted, {.flags = {"-G"}});
}

TEST_P(CudaKernels, CallTheMathsLibraryOnEdgesThatMakeNoNan) {
  expect(R"(template <class T> __device__ int count_numbers(T x) {
      const T y = fabs(x), z = fmin(y, T(1e4));
      const T all[] = {exp(x), expm1(x), exp2(x), exp10(x), log(y), log2(y), log10(y), log1p(y), sqrt(y), rsqrt(y), cbrt(x), sin(z),
                       cos(z), tan(z), sinpi(z), atan(x), atan2(x, y), sinh(x), cosh(x), tanh(x), asinh(x), erf(x), erfc(x), pow(y, T(2.5)),
                       pow(T(2), x), hypot(x, y), lgamma(y), tgamma(z + 1), normcdf(x), fmod(z, T(3)), asin(fmin(y, T(1))), 1 / (1 + exp(-x))};
      int count = 0;
      for (const T each : all) count += each == each;
      return count;
    }
    __device__ double edges[] = {0, -0.0, 1e-320, 1e-42, 0.5, -1, 1, 90, -200, 1e30, -1e300, __builtin_huge_val(), -__builtin_huge_val()};
    __global__ void k(int* out) { out[threadIdx.x] = count_numbers<float>(edges[threadIdx.x]) + count_numbers(edges[threadIdx.x]); })",
         {.threads = {13}}, 13, [](int) { return 64; });
}

TEST_P(CudaKernels, AddDoublesByCompareAndSwapAndWriteNeighbouringBytes) {
  expect(R"(__global__ void k(int* out) {
      auto* total = reinterpret_cast<unsigned long long*>(out);
      unsigned long long old = *total, assumed;
      do {
        assumed = old;
        old = atomicCAS(total, assumed, __double_as_longlong(__longlong_as_double(assumed) + 1));
      } while (old != assumed);
      reinterpret_cast<char*>(out + 2)[blockIdx.x * 32 + threadIdx.x] = 1; })",
         {.blocks = {4}, .threads = {32}}, 34, [](int i) {
           return i == 0 ? 0 : i == 1 ? 0x40600000 : 0x01010101;
         });
}

TEST_P(CudaKernels, ShuffleInPartsOfAWarp) {
  expect(R"(__global__ void k(int* out) {
      const unsigned mask = __ballot_sync(~0U, threadIdx.x % 32 < 16);
      if (threadIdx.x % 32 >= 16) return;
      int sum = threadIdx.x;
      for (int step = 8; step > 0; step /= 2) sum += __shfl_down_sync(mask, sum, step);
      if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = sum; })",
         {.threads = {64}}, 2, [](int i) { return 120 + (i * 512); });
}

TEST_P(CudaKernels, KeepVariablesAndTheirPointersAcrossKernelsAndReplays) {
  const kjit::Module module = kjit::Module::from_cuda(R"(
    __device__ int counts[3] = {1, 2, 3};
    __device__ int* middle = counts + 1;
    __device__ int (*step)(int);
    __device__ int triple(int x) { return 3 * x; }
    __global__ void choose() { step = triple; }
    __global__ void apply(int add) { *middle = step(*middle) + add; })");
  module.kernel("choose").launch(kjit::Grid{});
  module.kernel("apply").prepare(0);
  const kjit::Graph graph = kjit::capture([&] { module.kernel("apply").launch(kjit::Grid{}, 1); });
  graph.launch();
  graph.launch();
  EXPECT_THAT(module.global<int>("counts").to_vector(), ElementsAre(1, 22, 3));
}

SCENARIO(print_from_cuda) {
  kjit::set_device(kjit::device(arguments.at(0)));
  kjit::Module::from_cuda(R"(__global__ void k(int n) {
      printf("%d %5.2f %s|%-4c|%llx %lu %e %hd 100%%\n", n, 0.5f * n, "text", 'a', 1ULL << 40, 7UL, 1e-3, short(-n)); })")
      .kernel("k")
      .launch(kjit::Grid{}, 3);
  kjit::synchronize();
  return 0;
}

TEST_P(CudaKernels, Print) {
  EXPECT_EQ(run(scenario("print_from_cuda", {GetParam()})).out,
            "3  1.50 text|a   |10000000000 7 1.000000e-03 -3 100%\n");
}

TEST_P(CudaKernels, ComeFromPtxFatbinsAndBundles) {
  const Scratch folder;
  const kjit::Module source =
      kjit::Module::from_cuda("__global__ void k(char c, int* out) { out[threadIdx.x] = c; }");
  for (const char* name : {"k.ptx", "k.kjb"}) {
    source.save(folder / name, {kjit::Target("compute_80")});
    const auto out = kjit::zeros<int>(2);
    kjit::Module::from_file(folder / name).kernel("k").launch(kjit::Grid{.threads = {2}}, 'a', out);
    EXPECT_THAT(out.to_vector(), Each('a')) << name;
  }
  EXPECT_NO_THROW(kjit::Module::from_file(built("share/test-images/lz4.fatbin")).load());
}

class CudaOnCpu : public DeviceTest {
 protected:
  void SetUp() override { use("cpu"); }
};

TEST_F(CudaOnCpu, RefusesOnlyTheKernelThatUsesWhatItLacks) {
  const kjit::Module module = kjit::Module::from_cuda(R"(#include <cooperative_groups.h>
    __global__ void fine(int* out) { *out = 7; }
    __global__ void warp_group() { asm volatile("wgmma.fence.sync.aligned;"); }
    __global__ void cluster() { cooperative_groups::this_cluster().sync(); }
    __global__ void __cluster_dims__(2) sized() {})",
                                                      {.name = "new.cu"});
  const auto launch = [&](const char* name) { module.kernel(name).launch(kjit::Grid{}); };
  EXPECT_REFUSED(UnsupportedError, "the instruction wgmma.fence.sync.aligned, at new.cu:3",
                 launch("warp_group"));
  EXPECT_REFUSED(UnsupportedError, "the instruction barrier.cluster.arrive, at new.cu:4",
                 launch("cluster"));
  EXPECT_REFUSED(UnsupportedError, "clusters", launch("sized"));
  const auto out = kjit::zeros<int>(1);
  module.kernel("fine").launch(kjit::Grid{}, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(7));
  EXPECT_THAT(module.compile().log, HasSubstr("warning: warp_group cannot run on the CPU"));
  EXPECT_REFUSED(UnsupportedError, "no clusters",
                 module.kernel("fine").launch(kjit::Grid{.blocks = {2}, .cluster = {2}}, out));
}

TEST_F(CudaOnCpu, RefusesChildLaunchesAndCodeWithNoPtx) {
  const kjit::Module module = kjit::Module::from_cuda(
      "__global__ void child() {}\n__global__ void k() { child<<<1, 1>>>(); }",
      {.flags = {"-rdc=true"}, .name = "parent.cu"});
  EXPECT_REFUSED(UnsupportedError, "child launches, at parent.cu:2",
                 module.kernel("k").launch(kjit::Grid{}));
  const kjit::Module cubin = kjit::Module::from_file(built("share/test-images/kernels.cubin"));
  EXPECT_FALSE(cubin.runs_on_cpu());
  EXPECT_REFUSED(UnsupportedError, "holds no PTX", cubin.load());
}

TEST_F(CudaOnCpu, NamesTheLineOfPtxThatIsNotValid) {
  for (const char* line :
       {"add.s32 %r1, %r1;", "bra nowhere;", "mov.b32 5, %r1;", "ld.global.u32 %r1, %r1;"}) {
    const std::string ptx =
        std::string(
            ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { .reg .b32 %r<2>;\n") +
        line + "}";
    EXPECT_REFUSED(CompileError, "line 5 of the PTX",
                   kjit::Module::from_binary(ptx).kernel("k").launch(kjit::Grid{}))
        << line;
  }
}

TEST_F(CudaOnCpu, CachesBothSteps) {
  const FreshCache cache;
  const auto compile = [] {
    return kjit::Module::from_cuda("__global__ void k(int* cached) { *cached = 1; }").compile();
  };
  EXPECT_EQ(compile().compiled, 1);
  EXPECT_EQ(compile().compiled, 0);
}

}  // namespace
}  // namespace testing_kjit::ptx
