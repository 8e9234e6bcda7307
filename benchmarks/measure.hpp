#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/shared_library.hpp"

namespace bench {

/// By default, what kjit's time may be at most: `factor` times the baseline's, or `slack`
/// microseconds more.
struct Target {
  double factor = 1;
  double slack = 0;
  /// Whether `factor` is instead the least speed, as a multiple of the baseline's.
  bool is_speed = false;
};

constexpr Target at_least(double speed) { return {speed, 0, true}; }

struct Result {
  std::string name;
  std::string baseline_name;
  /// In microseconds, unless `is_count`.
  double kjit = 0;
  /// NaN while it is a peer's figure that has not come.
  double baseline = 0;
  Target target;
  /// Read plus written, where bandwidths are compared; else 0.
  double bytes = 0;
  double baseline_bytes = 0;
  bool is_count = false;
  /// Whether a peer that is faster than the baseline takes its place.
  bool is_against_fastest = false;
  /// Each peer's time for the same work.
  std::map<std::string, double> peers;

  /// Of speeds or of times, as the target has it.
  double ratio() const {
    const double time = kjit / baseline * (bytes > 0 ? baseline_bytes / bytes : 1);
    return target.is_speed ? 1 / time : time;
  }

  bool is_met() const {
    if (is_count) return kjit == 0;
    if (target.is_speed) return ratio() >= target.factor;
    return ratio() <= target.factor || (target.slack > 0 && kjit <= baseline + target.slack);
  }
};

using Results = std::vector<Result>;

/// Calls `work`. If that throws, prints why, and lets the suite go on to fail at its end.
void attempt(const std::string& what, const std::function<void()>& work);
bool has_failed();

/// The calls of operator new that this thread has made, in any library.
long allocations_so_far();

/// Runs a SCENARIO of this program in a new process with an empty cache, and returns the number
/// that it prints.
double in_new_process(const std::string& name, const std::vector<std::string>& arguments = {});

/// Takes one sample, in microseconds.
using Sample = std::function<double()>;

template <class Work>
double time_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

double middle_mean(std::vector<double> samples);

/// The mean of the middle half of `runs` samples of each. They take turns in batches, so that both
/// meet the same drift, and each batch starts with a sample that is thrown away.
std::pair<double, double> compare(int runs, int batch, const Sample& kjit, const Sample& baseline);

/// Throws, since the time of a wrong result means nothing.
void require(bool is_right, const char* what);

std::string_view baseline_file(std::string_view name);

/// Runs a compiler on the first of these files of baselines/, and loads what it makes.
kjit::SharedLibrary compile_baseline(std::vector<std::string> command,
                                     const std::vector<std::string>& files);

inline constexpr const char* axpy_source = R"(
[[kjit::kernel]] void axpy(float a, kjit::View<const float> x, kjit::View<float> y) {
  auto i = kjit::tid();
  y[i] += a * x[i];
}
)";

inline constexpr const char* bump_source =
    "[[kjit::kernel]] void bump(kjit::View<float> y) { y[kjit::tid()] += 1; }\n";

inline constexpr const char* small_cuda_source =
    "extern \"C\" __global__ void k(float* y) { y[threadIdx.x] += 1; }\n";

inline constexpr const char* cub_source = R"(#include <cub/block/block_reduce.cuh>
extern "C" __global__ void k(float* y) {
  using Reduce = cub::BlockReduce<float, 256>;
  __shared__ Reduce::TempStorage storage;
  const float sum = Reduce(storage).Sum(y[threadIdx.x]);
  if (threadIdx.x == 0) y[0] = sum;
}
)";

// The suites.
void measure_overhead(Results& results);
void measure_kernels(Results& results);
void measure_passes(Results& results);
void measure_algorithms(Results& results);
void measure_authoring(Results& results);
void measure_gradients(Results& results);
void measure_memory(Results& results);
void measure_compile(Results& results);
void measure_startup(Results& results);
void measure_cpu(Results& results);
void measure_checks(Results& results);
void measure_hits(Results& results);
void measure_scale(Results& results);
void measure_service(Results& results);
void measure_templates(Results& results);
void measure_tile(Results& results);

}  // namespace bench
