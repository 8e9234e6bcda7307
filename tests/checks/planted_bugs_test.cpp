// Each bug is reported at the lines that are marked `// here`, and the device works afterwards.

#include <sstream>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

struct Bug {
  const char* name;
  kjit::Checks checks;
  const char* report;
  /// The body of a kernel with an array `x` of 100 floats, 0 to 99, and an `int n` of 100. It has
  /// two blocks of 64 threads, and `t` is the thread's number in its block.
  const char* body;
};

constexpr kjit::Checks bounds{.bounds = true};
constexpr kjit::Checks races{.races = true};
constexpr kjit::Checks nans{.nan = true};

// clang-format off
const std::vector<Bug> cuda_bugs = {
{"OnePastTheEnd", bounds, "a write of 4 bytes at element 100 of argument 1 is out of range, as that has 100 elements, in thread 36 of block 1", R"(
  const int i = blockIdx.x * 64 + t;
  if (i <= n) x[i] = 1;  // here
)"},
{"BeforeTheStart", bounds, "a read of 4 bytes at element -1 of argument 1", R"(
  if (blockIdx.x == 0) x[t] = x[t - 1];  // here
)"},
{"ThroughAnInlinedToolkitFunction", bounds, "an atomic write of 4 bytes at element 100 of argument 1", R"(
  atomicAdd(&x[n], 1);  // here
)"},
{"IntoTheNextSharedArray", bounds, "byte 256 of the shared array first", R"(
  __shared__ float first[64], second[64];
  second[t] = 0;
  first[t + 1] = t;  // here
  __syncthreads();
  x[t] = first[n % 9 + 1] + second[n % 7];
)"},
{"BeyondDynamicSharedMemory", bounds, "byte 128 of the shared array room is out of range, as that has 128 bytes", R"(
  extern __shared__ float room[];
  room[t] = 1;  // here
)"},
{"BeyondALocalArray", bounds, "out of range for the local arrays", R"(
  float near[8];
  for (int i = 0; i < n; ++i) near[i] = x[i];  // here
  x[t] = near[n % 8];
)"},
{"BeyondAConstantTable", bounds, "byte 16 of table", R"(
  x[t] = table[n / 25];  // here
)"},
{"Misaligned", bounds, "at element 1 of argument 1 is not aligned to 16 bytes", R"(
  *reinterpret_cast<float4*>(x + n % 3) = {};  // here
)"},
{"UnwrittenSharedMemory", bounds, "byte 128 of the shared array tile finds unwritten shared memory", R"(
  __shared__ float tile[64];
  if (t < 32) tile[t] = t;
  __syncthreads();
  x[t] = tile[t];  // here
)"},
{"NullPointer", bounds, "null pointer", R"(
  x[t] = *nowhere;  // here
)"},
{"WildPointer", bounds, "is in no array", R"(
  nowhere[n * 100000L] = 1;  // here
)"},
{"NoBarrierBetweenClearingAndCounting", races, "a race on byte", R"(
  __shared__ int bins[8];
  if (t < 8) bins[t] = 0;  // here
  atomicAdd(bins + t % 8, 1);  // here
  __syncthreads();
  if (blockIdx.x == 0) x[t] = bins[t % 8];
)"},
{"ClearingATotalInTheSameLaunch", races, "a race on element 0 of argument 1", R"(
  if (t == 0 && blockIdx.x == 0) x[0] = 0;  // here
  atomicAdd(x, 1);  // here
)"},
{"AGuardedReadOfUnwrittenMemory", bounds, "byte 80 of the shared array tile finds unwritten shared memory", R"(
  __shared__ float tile[32];
  if (t < n / 5) tile[t] = 1;
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < 32; ++i) if (i <= n / 5) sum += tile[i];  // here
  x[t] = sum;
)"},
{"BeyondAHeapBlock", bounds, "a block from malloc", R"(
  auto* volatile block = static_cast<float*>(malloc(4 * n));
  block[n] = 1;  // here
)"},
{"UseAfterFree", bounds, "has been freed", R"(
  auto* volatile block = static_cast<float*>(malloc(n));
  free(block);
  x[t] = block[0];  // here
)"},
{"DoubleFree", {}, "freed before", R"(
  void* volatile block = malloc(n);
  free(block);
  free(block);  // here
)"},
{"FailedAssertion", {}, "assert(t < 5) failed, in thread 5", R"(
  assert(t < 5);  // here
)"},
{"MissingBarrier", races, "a race on byte 4 of the shared array tile", R"(
  __shared__ float tile[65];
  tile[t] = t;  // here
  if (blockIdx.x == 0) x[t] = tile[t + 1];  // here
)"},
{"MissingSecondBarrier", races, "a race on", R"(
  __shared__ float tile[64];
  float sum = 0;
  for (int round = 0; round < n; ++round) {
    tile[t] = round;  // here
    __syncthreads();
    sum += tile[63 - t];  // here
  }
  if (blockIdx.x == 0) x[t] = sum;
)"},
{"WarpSyncBetweenWarps", races, "a race on", R"(
  __shared__ float tile[64];
  tile[t] = t;  // here
  __syncwarp();
  if (blockIdx.x == 0) x[t] = tile[63 - t];  // here
)"},
{"WarpSyncOfTooFewLanes", races, "a race on", R"(
  __shared__ float tile[64];
  tile[t] = t;  // here
  __syncwarp(t % 32 < 16 ? 0xffff : 0xffff0000);
  if (blockIdx.x == 0) x[t] = tile[t ^ 16];  // here
)"},
{"LostUpdate", races, "a race on element 0 of argument 1, which holds", R"(
  x[0] += 1;  // here
)"},
{"BarrierBetweenBlocks", races, "of block 1", R"(
  if (t == 0 && blockIdx.x == 0) x[0] = 1;  // here
  __syncthreads();
  if (t == 0 && blockIdx.x == 1) x[1] = x[0];  // here
)"},
{"PlainReadOfAnAtomicCounter", races, "an atomic write", R"(
  if (t == 0 && blockIdx.x == 0) atomicAdd(x, 1);  // here
  if (t == 9 && blockIdx.x == 0) x[1] = x[0];  // here
)"},
{"FlagWithNoFence", races, "a race on element 0 of argument 1", R"(
  if (t == 0 && blockIdx.x == 0) {
    x[0] = 5;  // here
    atomicExch(&flag, 1);
  }
  if (t == 0 && blockIdx.x == 1) {
    while (atomicAdd(&flag, 0) == 0) {}
    x[1] = x[0];  // here
  }
)"},
{"FenceForTheBlockAlone", races, "a race on element 0 of argument 1", R"(
  if (t == 0 && blockIdx.x == 0) {
    x[0] = 5;  // here
    __threadfence_block();
    atomicExch(&flag, 1);
  }
  if (t == 0 && blockIdx.x == 1) {
    while (atomicAdd(&flag, 0) == 0) {}
    __threadfence();
    x[1] = x[0];  // here
  }
)"},
{"ByteInsideAnothersWord", races, "a race on", R"(
  if (blockIdx.x == 0 && t == 0) x[0] = 1;  // here
  if (blockIdx.x == 0 && t == 40) reinterpret_cast<char*>(x)[2] = 1;  // here
)"},
{"BarrierThatSomeGoAround", races, "diverging barriers", R"(
  if (t < 40) __syncthreads();  // here
  if (blockIdx.x == 0) x[t] = 1;  // here
)"},
{"TwoBarriers", races, "diverging barriers", R"(
  if (t < 32) {
    atomicAdd(x, 1);
    __syncthreads();  // here
    atomicAdd(&flag, 1);
  } else {
    __syncthreads();  // here
  }
)"},
{"LaneNotInItsMask", races, "lane 16 is not in its own mask, 0x0000ffff", R"(
  atomicAdd(x, __shfl_sync(0xffff, t, 0));  // here
)"},
{"MaskWithLanesAtABarrier", races, "names lane 16, which never comes", R"(
  int value = t;
  if (t % 32 < 16) value = __shfl_xor_sync(~0U, value, 1);  // here
  __syncthreads();  // here
  atomicAdd(x, value);
)"},
{"ShuffleFromALaneThatLeft", races, "a shuffle reads lane 2", R"(
  if (t >= 20) return;
  int sum = t;
  for (int step = 4; step > 0; step /= 2) sum += __shfl_down_sync(~0U, sum, step);  // here
  if (t == 16) atomicAdd(x, sum);
)"},
{"BarrierWithTooHighACount", races, "a deadlock: barrier 1 never gets its 96 threads", R"(
  asm volatile("bar.sync 1, 96;");  // here
)"},
{"LockThatIsNeverReleased", races, "a deadlock", R"(
  while (atomicCAS(&flag, 0, 1) != 0) {}  // here
)"},
{"ZeroByZero", nans, "a division makes a NaN out of 0 and 0, in thread 0", R"(
  const float unit = x[t] / fabsf(x[t]);  // here
  if (blockIdx.x == 0) x[t] = 2 * unit + 1;
)"},
{"RootOfANegativeNumber", nans, "a square root makes a NaN out of -1", R"(
  const double root = sqrt(x[t] - 1.0);  // here
  x[t] = root;
)"},
{"SoftmaxThatOverflows", nans, "out of inf and inf", R"(
  const float big = expf(x[t] + n);
  const float share = big / (big + 1);  // here
  x[t] = share;
)"},
{"LogarithmOfANegativeNumber", nans, "makes a NaN", R"(
  x[t] = logf(x[t] - n);  // here
)"},
{"HalfInfinityTimesZero", nans, "a multiplication makes a NaN out of inf and 0", R"(
  const half product = half(n * 1e3f) * half(x[t]);  // here
  x[t] = product;
)"},
};

const std::vector<Bug> dialect_bugs = {
{"ViewIndex", bounds, "the index [100] is out of range for x", R"(
  x[n] = 1;  // here
)"},
{"LocalArray", bounds, "the index [8] is out of range for near, of shape [8]", R"(
  float near[8];
  for (int j = 0; j < n; ++j) near[j] = x[j];  // here
  x[t] = near[n % 8];
)"},
{"ShortLoopOverALocalArray", bounds, "the index [3] is out of range for three", R"(
  float three[3] = {};
  for (int j = 0; j <= 3; ++j) x[t] += three[j];  // here
)"},
{"ColumnOfASharedTile", bounds, "the index [8] is out of range for tile", R"(
  [[kjit::shared]] float tile[8][8];
  tile[0][t % 9] = 1;  // here
  kjit::barrier();
  x[t] = tile[0][0];
)"},
{"ArrayBehindAPointer", bounds, "at byte 16 is out of range for four, of 16 bytes", R"(
  float four[4] = {1, 2, 3, 4};
  const auto at = [](const float* values, int i) { return values[i]; };  // here
  x[t] = at(four, n / 25);
)"},
{"VecIndex", bounds, "the index [3] is out of range", R"(
  kjit::vec3 v(1, 2, 3);
  x[t] = v[n - 97];  // here
)"},
{"MatRow", bounds, "the index [2] is out of range", R"(
  kjit::Mat<float, 2, 4> m{};
  x[t] = m(n / 50, 0);  // here
)"},
{"StdArrayIndex", bounds, "the index [5] is out of range", R"(
  std::array<float, 5> five{};
  x[t] = five[n / 20];  // here
)"},
{"DivisionByZero", bounds, "an integer division of -7 by zero", R"(
  x[t] = -7 % (n - 100);  // here
)"},
{"CastOutOfRange", bounds, "the value 10000000000 is out of range for a cast to int32", R"(
  x[t] = static_cast<int>(n * 1e8f);  // here
)"},
{"NegativeToUnsigned", bounds, "the value -100 is out of range for a cast to uint8", R"(
  x[t] = static_cast<unsigned char>(-1.0 * n);  // here
)"},
{"ZeroByZero", nans, "a division makes a NaN out of 0 and 0", R"(
  const float length = std::abs(x[0]);
  const float direction = x[0] / length;  // here
  x[1 + t] = 2 * direction;
)"},
{"NormalisedZeroVector", nans, "makes a NaN", R"(
  const kjit::vec3 v(x[0], x[0], x[0]);
  const kjit::vec3 unit = v / std::sqrt(kjit::dot(v, v));  // here
  x[1 + t] = unit.y;
)"},
{"ArcCosine", nans, "acosf makes a NaN out of 100", R"(
  x[t] = std::acos(static_cast<float>(n));  // here
)"},
{"LostUpdate", races, "a race on element 0 of x", R"(
  x[t % 4] += 1;  // here
)"},
{"MissingBarrier", races, "a race on byte 4 of the shared array tile", R"(
  [[kjit::shared]] float tile[65];
  tile[t] = 1;  // here
  if (kjit::block_id() == 0) x[t] = tile[t + 1];  // here
)"},
{"DivergingBarrier", races, "diverging barriers", R"(
  if (t < 10) kjit::barrier();  // here
)"},
{"SpinForEver", races, "a deadlock", R"(
  while (kjit::atomic_compare_exchange(x[0], 0, 1) != 0) {}  // here
)"},
};
// clang-format on

void expect_report(const Bug& bug, const std::string& source, bool is_cuda) {
  const kjit::CompileOptions options{.name = "bug.txt", .checks = bug.checks};
  const kjit::Module module = is_cuda ? kjit::Module::from_cuda(source, options)
                                      : kjit::Module::from_dialect(source, options);
  const auto x = kjit::arange<float>(100);
  is_cuda ? module.kernel("k").launch(
                kjit::Grid{.blocks = {2}, .threads = {64}, .shared_bytes = 128}, x, 100)
          : module.kernel("k").launch(128, x, 100);
  std::string message;
  try {
    kjit::synchronize();
  } catch (const kjit::CheckError& error) {
    message = error.what();
    EXPECT_EQ(dynamic_cast<const kjit::BoundsError*>(&error) != nullptr,
              !bug.checks.races && !bug.checks.nan);
  }
  EXPECT_THAT(message,
              AllOf(testing::StartsWith("k: "), HasSubstr(bug.report), HasSubstr("thread")));
  std::istringstream lines(source);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.ends_with("// here")) {
      EXPECT_THAT(message, HasSubstr("bug.txt:" + std::to_string(number) + '\n'));
    }
  }
  EXPECT_THAT(kjit::full<int>(1, 7).to_vector(), ElementsAre(7));
}

class CudaBug : public DeviceTest, public testing::WithParamInterface<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(, CudaBug, testing::Range(std::size_t{0}, cuda_bugs.size()),
                         [](const auto& each) { return cuda_bugs[each.param].name; });

TEST_P(CudaBug, IsReportedAtItsLine) {
  use("cpu");
  const Bug& bug = cuda_bugs[GetParam()];
  const std::string body = bug.body;
  expect_report(
      bug,
      (body.find("half") != std::string::npos ? "#include <cuda_fp16.h>\n"
                                              : "#include <cassert>\n") +
          ("__constant__ float table[4]; __device__ float* nowhere; __device__ int flag;\n"
           "__global__ void k(float* x, int n) { const int t = threadIdx.x;" +
           body + "}"),
      true);
}

class DialectBug : public DeviceTest,
                   public testing::WithParamInterface<std::tuple<std::size_t, std::string>> {};
INSTANTIATE_TEST_SUITE_P(, DialectBug, testing::ValuesIn([] {
                           std::vector<std::tuple<std::size_t, std::string>> all;
                           for (std::size_t i = 0; i < dialect_bugs.size(); ++i) {
                             all.emplace_back(i, "cpu");
                             if (!dialect_bugs[i].checks.races) all.emplace_back(i, "cuda");
                           }
                           return all;
                         }()),
                         [](const auto& each) {
                           return dialect_bugs[std::get<0>(each.param)].name +
                                  ('_' + std::get<1>(each.param));
                         });

TEST_P(DialectBug, IsReportedAtItsLine) {
  use(std::get<1>(GetParam()));
  if (IsSkipped() || HasFatalFailure()) return;
  const Bug& bug = dialect_bugs[std::get<0>(GetParam())];
  expect_report(bug,
                "[[kjit::kernel, kjit::block(64)]] void k(kjit::View<float> x, int n) { const int "
                "t = kjit::local_id();" +
                    std::string(bug.body) + "}",
                false);
}

}  // namespace
}  // namespace testing_kjit
