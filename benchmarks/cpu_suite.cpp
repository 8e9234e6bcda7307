// Dialect kernels on the CPU, beside the same loops under g++ with OpenMP and the same flags.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <kjit/kjit.hpp>
#include <random>
#include <thread>
#include <utility>

#include "benchmarks/measure.hpp"
#include "tests/harness/process.hpp"

namespace bench {
namespace {

kjit::SharedLibrary compile_loops() {
  // g++'s names for how kjit compiles for the CPU: see compiler/worker/.
  return compile_baseline(
      {"g++", "-std=c++20", "-O3", "-march=native", "-ffp-contract=fast", "-fno-math-errno",
       "-fno-trapping-math", "-fno-strict-aliasing", "-fopenmp", "-shared", "-fPIC"},
      {"loops.cpp"});
}

constexpr long host_side = 4096;
constexpr long host_size = host_side * host_side;

using Floats = kjit::Array<float>;

/// Idle threads of either side spin for a while, so each batch starts after a pause.
std::pair<double, double> compare_settled(int runs, const Sample& ours, const Sample& theirs) {
  const Sample* last = nullptr;
  const auto settled = [&](const Sample& sample) -> Sample {
    return [&] {
      if (std::exchange(last, &sample) != &sample)
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return sample();
    };
  };
  return compare(runs, runs / 5, settled(ours), settled(theirs));
}

/// Times both sides on one array, then checks kjit against the loop from the same start.
void add(Results& results, const std::string& name, int runs,
         const std::function<void(const Floats&)>& kernel,
         const std::function<void(float*)>& loop) {
  const Floats y = kjit::full<float>(host_size, 1);
  const auto [ours, theirs] = compare_settled(
      runs, [&] { return time_of([&] { kernel(y); }); },
      [&] { return time_of([&] { loop(y.data()); }); });

  std::vector<float> expected(host_size, 1);
  y.fill(1);
  kernel(y);
  loop(expected.data());
  require(std::equal(expected.begin(), expected.end(), y.data(),
                     [](float a, float b) { return std::abs(a - b) <= 1e-5F * (1 + std::abs(a)); }),
          name.c_str());
  results.push_back({.name = name,
                     .baseline_name = "g++ OpenMP",
                     .kjit = ours,
                     .baseline = theirs,
                     .target = {1.10},
                     .is_against_fastest = true});
}

void measure_loops(Results& results) {
  const kjit::SharedLibrary loops = compile_loops();
  const kjit::Module module = kjit::Module::from_dialect(baseline_file("kernels"));
  const Floats x = kjit::empty<float>(host_size);
  float* values = x.data();
  for (long i = 0; i < host_size; ++i) values[i] = static_cast<float>(i % 1009) / 1009;
  const auto loop = [&](const char* name, long size) {
    const auto function = loops.find<void(const float*, float*, long)>(name);
    return [=](float* y) { function(values, y, size); };
  };
  const auto kernel = [&](const char* name) {
    return [&x, found = module.kernel(name)](const Floats& y) { found.launch(host_size, x, y); };
  };

  const auto axpy_loop = loops.find<void(float, const float*, float*, long)>("axpy");
  const kjit::Kernel axpy = module.kernel("axpy<float>");
  add(
      results, "float axpy, 2^24 elements", 100,
      [&](const Floats& y) { axpy.launch(host_size, 3.0F, x, y); },
      [&](float* y) { axpy_loop(3.0F, values, y, host_size); });
  add(results, "16-term polynomial, 2^24 elements", 100, kernel("polynomial"),
      loop("polynomial", host_size));
  const kjit::Kernel stencil = module.kernel("stencil");
  const Floats grid = x.reshape({host_side, host_side});
  add(
      results, "5-point stencil, 4,096^2", 100,
      [&](const Floats& y) {
        stencil.launch({host_side - 2, host_side - 2}, grid, y.reshape({host_side, host_side}));
      },
      loop("stencil", host_side));
  add(results, "sin and exp, 2^24 elements", 25, kernel("wave"), loop("wave", host_size));
}

void measure_sums(Results& results) {
  const kjit::SharedLibrary loops = compile_loops();
  const kjit::Module module = kjit::Module::from_dialect(baseline_file("kernels"));
  const Floats x = kjit::empty<float>(host_size);
  module.kernel("pattern").launch(host_size, 2, x);  // Every partial sum is exact.
  const auto kernel = [&](const char* name) {
    return [&x, found = module.kernel(name), sum = kjit::zeros<float>(1)] {
      sum.data()[0] = 0;
      found.launch(host_size, x, sum);
      require(2 * sum.data()[0] == host_size, "the kernel's sum");
    };
  };
  const auto loop = [&](const char* name) {
    return [&x, function = loops.find<float(const float*, long)>(name)] {
      require(2 * function(x.data(), host_size) == host_size, "the loop's sum");
    };
  };
  const auto elapsed = [](const auto& work) -> Sample { return [=] { return time_of(work); }; };
  const auto on_all_cores = [](const auto& work) -> Sample {
    return [=] {
      const std::clock_t start = std::clock();
      for (int i = 0; i < 4; ++i) work();
      return static_cast<double>(std::clock() - start) * 1e6 / CLOCKS_PER_SEC / 4;
    };
  };
  const auto [total, reduced] =
      compare_settled(100, elapsed(kernel("total")), elapsed(loop("total")));
  results.push_back({"total, 2^24 floats", "g++ OpenMP", total, reduced, {1.10}});
  const auto [blocks, plain] =
      compare_settled(10, on_all_cores(kernel("sum")), on_all_cores(loop("plain_total")));
  results.push_back({"block_sum, CPU time, 2^24 floats", "a plain loop", blocks, plain, {3}});
}

void measure_sort(Results& results) {
  std::mt19937 random(1);
  std::vector<float> start(1 << 22);
  for (float& value : start) value = std::normal_distribution<float>()(random);
  Floats keys;
  std::vector<float> sorted;
  const auto [ours, theirs] = compare(
      4, 2,
      [&] {
        keys = kjit::from_vector(start);
        return time_of([&] { kjit::sort(keys); });
      },
      [&] {
        sorted = start;
        return time_of([&] { std::ranges::stable_sort(sorted); });
      });
  require(keys.to_vector() == sorted, "the sorted keys");
  results.push_back({"sort, 2^22 floats", "std::stable_sort", ours, theirs, at_least(1)});
}

void measure_launch(Results& results) {
  constexpr int runs = 200;
  constexpr int batch = 100;  // A launch is too short to time alone.
  const kjit::Kernel bump = kjit::Module::from_dialect(bump_source).kernel("bump");
  const Floats y = kjit::zeros<float>(1);
  const auto launches = [&] {
    for (int i = 0; i < batch; ++i) bump.launch(1, y);
  };
  std::vector<double> samples(runs);
  for (double& sample : samples) sample = time_of(launches) / batch;
  require(y.data()[0] == runs * batch, "bump");
  results.push_back({"one-element launch", "Warp", middle_mean(samples), NAN, at_least(10)});
}

SCENARIO(first_compile) {
  const Floats y = kjit::zeros<float>(1);
  const double taken =
      time_of([&] { kjit::Module::from_dialect(bump_source).kernel("bump").launch(1, y); });
  require(y.data()[0] == 1, "bump");
  std::printf("%f\n", taken);
  return 0;
}

void measure_first_compile(Results& results) {
  std::vector<double> samples(5);
  for (double& sample : samples) sample = in_new_process("first_compile");
  results.push_back(
      {"first compile in a new process", "Warp", middle_mean(samples), NAN, at_least(20)});
}

void measure_large_source(Results& results) {
  const kjit::Array<float> y = kjit::zeros<float>(1);
  const auto first_launch = [&](int kernels) {
    std::string source;
    for (int i = 0; i < kernels; ++i) {
      const std::string number = std::to_string(i);
      source.append("[[kjit::kernel]] void k")
          .append(number)
          .append("(kjit::View<float> y) { y[kjit::tid()] = ")
          .append(number)
          .append("; }\n");
    }
    const std::string last = 'k' + std::to_string(kernels - 1);
    const double taken =
        time_of([&] { kjit::Module::from_dialect(source).kernel(last).launch(1, y); });
    require(y.data()[0] == static_cast<float>(kernels - 1), "the last kernel's result");
    return taken;
  };
  const double few = first_launch(500);
  results.push_back(
      {"first launch, file of 5,000 kernels", "500 kernels", first_launch(5000), few, {12}});
}

}  // namespace

void measure_cpu(Results& results) {
  attempt("launch", [&] { measure_launch(results); });
  attempt("first compile", [&] { measure_first_compile(results); });
  attempt("large source", [&] { measure_large_source(results); });
  attempt("loops", [&] { measure_loops(results); });
  attempt("sums", [&] { measure_sums(results); });
  attempt("sort", [&] { measure_sort(results); });
}

}  // namespace bench
