// How checks are asked for, and what they leave alone.

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(AllChecks);

constexpr const char* racing_source =
    "[[kjit::kernel]] void k(kjit::View<int> x) { x[kjit::tid() % 4] += 1; }";

TEST(CheckOptions, TheFlagAndTheVariableTakeAListOrAll) {
  const Scratch folder;
  folder.write("k.kj", racing_source);
  const auto run_with = [&](const Words& flags, const std::string& variable) {
    Words command = {built("bin/kjit"), "run",  folder / "k.kj", "k", "--device", "cpu",
                     "--extent",        "1000", "zeros:4"};
    command.insert(command.end(), flags.begin(), flags.end());
    return run(command, {{"KJIT_CHECK", variable}});
  };
  EXPECT_EQ(run_with({"--check", "bounds,nan"}, "nan").status, 0);
  EXPECT_THAT(run_with({"--check", "nan,races"}, "").err,
              AllOf(HasSubstr("a race on element"), HasSubstr("k.kj:1")));
  EXPECT_EQ(run_with({"--check", "all"}, "none").status, 1);
  EXPECT_THAT(run_with({}, "bounds, races").err, HasSubstr("a race"));
  EXPECT_THAT(run_with({}, "race").err, AllOf(HasSubstr("KJIT_CHECK"), HasSubstr("a race")));
  EXPECT_THAT(run_with({"--check", "speed"}, "").err, HasSubstr("speed"));
}

TEST(CheckOptions, ASetterAddsToEveryModule) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  kjit::set_checks(kjit::Checks{.races = true});
  const kjit::Module module = kjit::Module::from_dialect(racing_source);
  kjit::set_checks(std::nullopt);
  const auto x = kjit::zeros<int>(4);
  const kjit::Graph graph = kjit::capture([&] { module.kernel("k").launch(8, x); });
  for (int replay = 0; replay < 2; ++replay) {
    EXPECT_REFUSED(CheckError, "in thread 4", graph.launch(); x.to_vector());
  }
  module.kernel("k").launch(4, x);
  EXPECT_NO_THROW(kjit::synchronize());
}

TEST(CheckOptions, OneThatADeviceOrABundleCannotMakeIsAWarning) {
  const kjit::CompileOptions all{.checks = kjit::Checks::all()};
  const kjit::Module in_dialect = kjit::Module::from_dialect(racing_source, all);
  EXPECT_THAT(in_dialect.compile(sm_90).log,
              HasSubstr("warning: the dialect is not checked for races on a GPU"));
  EXPECT_EQ(in_dialect.compile(kjit::Target("cpu")).log, "");
  const Scratch folder;
  EXPECT_THAT(in_dialect.save(folder / "k.kjb", {kjit::Target("cpu")}).log,
              HasSubstr("no race check"));
  EXPECT_THAT(kjit::Module::from_cuda("__global__ void k() {}", all).compile(sm_90).log,
              HasSubstr("plain CUDA is not checked for bounds,races,nan on a GPU"));
}

TEST_P(AllChecks, LeaveCorrectDialectCodeAlone) {
  const kjit::Module module = dialect(R"(
    [[kjit::kernel, kjit::block(8, 8)]] void k(kjit::View<const float> x, kjit::View<float> out, kjit::View<char> marks) {
      [[kjit::shared]] float tile[8][8];
      [[kjit::shared]] float first;
      const auto [row, column] = kjit::local_id<2>();
      const float value = x[kjit::local_id()];
      const float unchosen = value / value;
      tile[row][column] = value > 0 ? unchosen : 0;
      if (kjit::local_id() == 0) first = 2;
      kjit::barrier();
      float four[4] = {1, 1, 1, first};
      float sum = 0;
      for (const float* each = four; each != &four[4]; ++each) sum += *each;
      kjit::atomic_max(out[0], kjit::block_sum(tile[column][row]) + sum + static_cast<unsigned>(-0.5f + x[0]));
      kjit::atomic_add(out[1], std::isnan(x[64] * 2));
      marks[kjit::tid()] = 1;
    })",
                                      {.checks = kjit::Checks::all()});
  const auto x = kjit::arange<float>(65);
  x.slice({64, 65}).fill(std::numeric_limits<float>::quiet_NaN());
  const auto out = kjit::zeros<float>(2);
  module.kernel("k").launch({16, 16}, x, out, kjit::zeros<char>(256));
  EXPECT_THAT(out.to_vector(), ElementsAre(68, 256));
}

TEST(CheckOptions, ReadsAndNansThatOnlyTheCompilerMadeAreNotReported) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const kjit::Module module = kjit::Module::from_cuda(R"(
    __global__ void guarded(float* out, int n) {
      __shared__ float tile[32];
      if (threadIdx.x < n) tile[threadIdx.x] = 1;
      __syncthreads();
      float sum = 0;
      for (int i = 0; i < 32; ++i)
        if (i < n) sum += tile[i];
      out[threadIdx.x] = sum;
    }
    __global__ void only_the_first(float* out, int) {
      __shared__ float tile[64];
      const int t = threadIdx.x;
      tile[t] = 1;
      for (int half = 32; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) tile[t] += tile[t + half];
      }
      float total = 0;
      if (t == 0) total = tile[0];
      out[t] = total;
    }
    __global__ void widened(float* out, int n) {
      auto* points = reinterpret_cast<float4*>(out);
      const float4& other = points[threadIdx.x ^ 33];
      points[threadIdx.x].w = other.x + other.y + other.z;
    }
    __global__ void returns_early(float* out, int n) {
      __shared__ float tile[64];
      const int t = threadIdx.x;
      if (t >= n) { out[t] = 0; return; }
      tile[t] = t;
      __syncthreads();
      out[t] = tile[n - 1 - t];
    }
    __global__ void masked(float* out, int n) {
      const int t = threadIdx.x;
      if (t >= n) return;
      const int next = __shfl_down_sync((1 << n) - 1, t, 1);
      out[t] = t + (next & ((t + 1 - n) >> 31));
    }
    __global__ void infinite(float* out, int n) {
      const float zero = n - 20;
      if (threadIdx.x > 0) return;
      out[0] = powf(zero + 1, 1 / zero);
      out[1] = powf(zero, 1 / zero) + powf(zero + 2, -1 / zero);
      out[2] = tgamma(1.0 / zero);
      out[3] = rhypot(double(zero), double(zero));
    })",
                                                      {.checks = kjit::Checks::all()});
  for (const auto& [name, first] : std::map<std::string, float>{{"guarded", 20},
                                                                {"only_the_first", 64},
                                                                {"widened", 0},
                                                                {"returns_early", 19},
                                                                {"masked", 1},
                                                                {"infinite", 1}}) {
    const auto out = kjit::zeros<float>(256);
    module.kernel(name).launch(kjit::Grid{.threads = {64}}, out, 20);
    EXPECT_EQ(out.to_vector()[0], first) << name;
  }
}

/// Reads of an array that nothing writes leave no trace, so the arguments decide.
TEST(CheckOptions, TwoParametersRaceOnlyIfTheyOverlap) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const kjit::Kernel shift = kjit::Module::from_dialect(R"(
    [[kjit::kernel]] void shift(kjit::View<const int> from, kjit::View<int> to) {
      to[kjit::tid()] = from[kjit::tid() + 1];
    })",
                                                        {.checks = kjit::Checks::all()})
                                 .kernel("shift");
  const auto x = kjit::full<int>(9, 7);
  const auto y = kjit::zeros<int>(8);
  shift.launch(8, x, y);
  EXPECT_THAT(y.to_vector(), Each(7));
  shift.launch(8, x, x);
  EXPECT_REFUSED(CheckError, "a race on", x.to_vector());

  const kjit::Kernel in_cuda = kjit::Module::from_cuda(
                                   "__global__ void shift(const int* from, int* to) { "
                                   "to[threadIdx.x] = from[threadIdx.x + 1]; }",
                                   {.checks = kjit::Checks::all()})
                                   .kernel("shift");
  in_cuda.launch(kjit::Grid{.threads = {8}}, x, y);
  EXPECT_THAT(y.to_vector(), Each(7));
  in_cuda.launch(kjit::Grid{.threads = {8}}, x, x);
  EXPECT_REFUSED(CheckError, "a race on", x.to_vector());
}

TEST(CheckOptions, TrapsEndlessRecursionAndBadPointersAreErrorsEvenWithNoChecks) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const kjit::Module module = kjit::Module::from_cuda(R"(
    __device__ int (*volatile nothing)(int);
    __device__ int deep(int n) { return n == 0 ? 1 : deep(n - 1) % 7 + deep(n / 2); }
    __global__ void trap(int*) { __trap(); }
    __global__ void recurse(int* out) { *out = deep(1 << 30); }
    __global__ void jump(int* out) { *out = nothing(1); })",
                                                      {.name = "bad.cu"});
  const auto run_kernel = [&](const char* name) {
    module.kernel(name).launch(kjit::Grid{}, kjit::zeros<int>(1));
    kjit::synchronize();
  };
  EXPECT_REFUSED(DeviceError, "a trap, in thread 0 of block 0, at bad.cu:4", run_kernel("trap"));
  EXPECT_REFUSED(DeviceError, "recursion overflows", run_kernel("recurse"));
  EXPECT_REFUSED(DeviceError, "pointer to no function", run_kernel("jump"));
}

}  // namespace
}  // namespace testing_kjit
