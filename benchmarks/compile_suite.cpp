// Cold compiles, beside bare NVRTC with the same flags and as many processes. They need no GPU.

#include <sched.h>

#include <cstdio>
#include <kjit/kjit.hpp>
#include <numeric>
#include <optional>
#include <thread>

#include "benchmarks/bare_nvrtc.hpp"
#include "benchmarks/measure.hpp"
#include "benchmarks/nvrtc_pool.hpp"

namespace bench {
namespace {

bool has_gpu() { return kjit::devices().size() > 1; }

const kjit::Target& architecture() {
  static const kjit::Target target =
      has_gpu() ? kjit::device("cuda").target() : kjit::Target("sm_90");
  return target;
}

constexpr const char* dialect_source = R"(
[[kjit::kernel]] void k(float a, kjit::View<const float> x, kjit::View<float> y) {
  auto i = kjit::tid();
  y[i] += a * x[i];
}
)";

constexpr const char* widened_source = R"(
extern "C" __global__ void k(float a, const float* x, float* y, int n) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * 4;
  if (first + 4 <= n) {
    const float4 in = *reinterpret_cast<const float4*>(x + first);
    float4 out = *reinterpret_cast<const float4*>(y + first);
    out.x += a * in.x;
    out.y += a * in.y;
    out.z += a * in.z;
    out.w += a * in.w;
    *reinterpret_cast<float4*>(y + first) = out;
  } else {
#pragma unroll 1
    for (int i = first; i < n; ++i) y[i] += a * x[i];
  }
}
)";

// What kjit passes for each kind of source, besides the flags that BareNvrtc always adds. Keep them
// in step with compiler/worker/cuda/. `--minimal` alone takes about a fifth off a small compile;
// kjit leaves it out when a source includes a header.
const Flags dialect_flags = {"-std=c++20", "-w", "--minimal"};
const Flags small_flags = {"--minimal"};
const Flags cub_flags = {};

/// What kjit may take beside NVRTC for plain CUDA, in any number of processes.
constexpr Target plain_target{1.10};

/// As many as kjit has workers.
std::size_t process_count() {
  const char* chosen = std::getenv("KJIT_WORKERS");
  if (chosen != nullptr && *chosen != 0) return std::stoul(chosen);
  cpu_set_t cores;
  require(::sched_getaffinity(0, sizeof cores, &cores) == 0, "the number of cores");
  return static_cast<std::size_t>(CPU_COUNT(&cores));
}

std::string nvrtc_path() {
  const kjit::Component nvrtc = kjit::installation().nvrtc;
  if (!nvrtc.found) throw std::runtime_error(nvrtc.problem);
  return nvrtc.path;
}

/// Options for which no precompiled header exists yet.
kjit::CompileOptions unseen_options() {
  static int count = 0;
  return {.defines = {{"UNSEEN", std::to_string(++count)}}};
}

void require_cold(const kjit::CompileReport& report) {
  require(report.compiled > 0 && report.kernels.size() == 1, "a cold compile of one kernel");
}

double time_one(const char* source, const kjit::CompileOptions& options = {},
                decltype(&kjit::Module::from_cuda) make = kjit::Module::from_cuda) {
  const std::string text = distinct(source);
  return time_of([&] { require_cold(make(text, options).compile(architecture())); });
}

/// `Module::compile` builds every variant. A first launch builds only its own, and loads it.
double time_for_a_launch(const kjit::Array<float>& x, const kjit::Array<float>& y) {
  const std::string text = distinct(dialect_source);
  const std::size_t start = text.find("void ") + 5;
  const std::string name = text.substr(start, text.find('(') - start);
  kjit::Kernel kernel;
  const double taken = time_of([&] {
    kernel = kjit::Module::from_dialect(text).kernel(name);
    kernel.prepare(3.0F, x, y);
  });
  y.fill(1);
  kernel.launch(y.size(), 3.0F, x, y);
  require(y.to_vector().back() == 7, "axpy");
  return taken;
}

double time_all(const std::string& source, std::size_t count, const kjit::Target& target) {
  return time_of([&] {
    std::vector<kjit::Module> modules(count);
    for (kjit::Module& module : modules) module = kjit::Module::from_cuda(distinct(source));
    const auto reports = kjit::compile_all(modules, target);
    require(reports.size() == count, "a report for each module");
    for (const kjit::CompileReport& report : reports) require_cold(report);
  });
}

/// Takes the source, the count and the target. Only a new process is sure to have no workers.
SCENARIO(compile_many) {
  std::printf("%f\n", time_all(arguments.at(0), std::stoul(arguments.at(1)),
                               kjit::Target(arguments.at(2))));
  return 0;
}

class Compiles {
 public:
  explicit Compiles(Results& results) : results_(&results) {}

  void dialect() {
    beside_nvrtc("cold compile, dialect", {1.15}, widened_source, dialect_flags,
                 [] { return time_one(dialect_source, {}, kjit::Module::from_dialect); });
  }

  void dialect_for_a_launch() {
    const kjit::Array<float> x = kjit::full<float>(1 << 20, 2, kjit::device("cuda"));
    const kjit::Array<float> y = kjit::empty_like(x);
    beside_nvrtc("cold compile, dialect, for a launch", {1.15}, widened_source, dialect_flags,
                 [&] { return time_for_a_launch(x, y); });
  }

  void small() {
    beside_nvrtc("cold compile, small CUDA", {1.05}, small_cuda_source, small_flags,
                 [] { return time_one(small_cuda_source); });
  }

  void many_small() {
    constexpr std::size_t count = 64;
    const double serial = sum_of(in_turn(small_cuda_source, small_flags, count));
    add_many("64 small kernels", from_no_process(small_cuda_source, small_flags, count), serial, 8);

    const NvrtcPool pool(std::min(process_count(), count), path_, target_, small_cuda_source,
                         small_flags);
    add_many("64 more small kernels",
             compare(
                 4, 4, [] { return time_all(small_cuda_source, count, architecture()); },
                 [&] { return time_of([&] { pool.compile(count); }); }),
             serial, 8);
  }

  void cub() {
    constexpr std::size_t count = 8;
    // These compiles take long, so they are the baseline of three rows.
    const std::vector<double> serial = in_turn(cub_source, cub_flags, count);
    const double bare = middle_mean(serial);
    std::vector<double> cold = {time_one(cub_source)};
    await_header(bare);
    attempt("further CUB kernel", [&] { further_cub(bare); });
    while (cold.size() < 4) {
      cold.push_back(time_one(cub_source, unseen_options()));
      await_header(bare);
    }
    results_->push_back({"cold compile, CUB", "bare NVRTC", middle_mean(cold), bare, plain_target});
    add_many("8 CUB kernels", from_no_process(cub_source, cub_flags, count), sum_of(serial), 6);
  }

 private:
  static double sum_of(const std::vector<double>& times) {
    return std::reduce(times.begin(), times.end());
  }

  /// After a cold compile of CUB, a worker makes a precompiled header in the background. That takes
  /// somewhat longer than the compile did.
  static void await_header(double compile_time) {
    std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(2.5 * compile_time));
  }

  void beside_nvrtc(const char* name, Target target, const char* source, const Flags& flags,
                    const Sample& ours) {
    const auto [kjit, bare] =
        compare(32, 4, ours, [&] { return nvrtc_.compile(source, flags).microseconds; });
    results_->push_back({.name = name,
                         .baseline_name = "bare NVRTC",
                         .kjit = kjit,
                         .baseline = bare,
                         .target = target,
                         .is_against_fastest = true});
    if (!nvrtc_.can_precompile()) return;
    // kjit's worker keeps NVRTC's own header precompiled, which a program could ask for too.
    const testing_kjit::Scratch folder;
    Flags precompiling = flags;
    precompiling.insert(precompiling.end(), {"-pch", "-pch-dir=" + folder.path().string()});
    const auto [again, with_header] =
        compare(32, 4, ours, [&] { return nvrtc_.compile(source, precompiling).microseconds; });
    results_->push_back(
        {name + std::string(", beside -pch"), "NVRTC with -pch", again, with_header, target});
  }

  std::vector<double> in_turn(const char* source, const Flags& flags, std::size_t count) const {
    std::vector<double> times(count);
    for (double& taken : times) taken = nvrtc_.compile(source, flags).microseconds;
    return times;
  }

  /// On both sides, the time includes starting the processes, and not ending them.
  std::pair<double, double> from_no_process(const char* source, const Flags& flags,
                                            std::size_t count) const {
    return compare(
        4, 4,
        [&] { return in_new_process("compile_many", {source, std::to_string(count), target_}); },
        [&] {
          std::optional<NvrtcPool> pool;
          return time_of([&] {
            pool.emplace(std::min(process_count(), count), path_, target_, source, flags);
            pool->compile(count);
          });
        });
  }

  /// The second row shows only what is gained by compiling in parallel at all.
  void add_many(const std::string& name, std::pair<double, double> times, double serial,
                double least_gain) {
    const auto [ours, theirs] = times;
    results_->push_back({name, "NVRTC in parallel", ours, theirs, plain_target});
    results_->push_back(
        {name + ", beside one process", "NVRTC in turn", ours, serial, at_least(least_gain)});
  }

  /// Both sides have a precompiled header. The second row shows what is gained by having one.
  void further_cub(double without_header) {
    if (!nvrtc_.can_precompile()) return;
    const testing_kjit::Scratch folder;
    Flags flags = cub_flags;
    flags.insert(flags.end(), {"-pch", "-pch-dir=" + folder.path().string()});
    nvrtc_.compile(cub_source, flags);
    const auto [ours, theirs] = compare(
        8, 4, [] { return time_one(cub_source); },
        [&] {
          const BareNvrtc::Compiled compiled = nvrtc_.compile(cub_source, flags);
          require(compiled.log.find("using precompiled header") != std::string::npos,
                  "NVRTC's use of its precompiled header");
          return compiled.microseconds;
        });
    results_->push_back({"further CUB kernel", "NVRTC with -pch", ours, theirs, plain_target});
    results_->push_back(
        {"further CUB kernel, beside no -pch", "bare NVRTC", ours, without_header, at_least(4)});
  }

  Results* results_;
  std::string path_ = nvrtc_path();
  std::string target_ = architecture().name();
  BareNvrtc nvrtc_{path_, target_};
};

}  // namespace

void measure_compile(Results& results) {
  Compiles compiles(results);
  attempt("dialect", [&] { compiles.dialect(); });
  if (has_gpu()) attempt("dialect, for a launch", [&] { compiles.dialect_for_a_launch(); });
  attempt("small CUDA", [&] { compiles.small(); });
  attempt("many small kernels", [&] { compiles.many_small(); });
  attempt("CUB", [&] { compiles.cub(); });
}

}  // namespace bench
