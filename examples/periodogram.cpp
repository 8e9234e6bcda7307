// Finds the period of a noisy, unevenly sampled signal with a Lomb-Scargle periodogram: one
// template kernel, run in float and in double, and checked against a plain host loop.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <kjit/kjit.hpp>
#include <numbers>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr const char* source = R"(
#include <cmath>

// One thread for each angular frequency. `y` has a mean of zero.
template <class T>
[[kjit::kernel]] void lomb_scargle(kjit::View<const T> t, kjit::View<const T> y,
                                   kjit::View<const T> omega, kjit::View<T> power) {
  const auto k = kjit::tid();
  T yc = 0, ys = 0, cc = 0, cs = 0;
  for (std::int64_t i = 0; i < t.size(); ++i) {
    const T c = std::cos(omega[k] * t[i]), s = std::sin(omega[k] * t[i]);
    yc += y[i] * c;
    ys += y[i] * s;
    cc += c * c;
    cs += c * s;
  }
  // The least-squares fit of a sine and a cosine, which needs no second pass for the time shift.
  const T ss = T(t.size()) - cc;
  power[k] = (ss * yc * yc - 2 * cs * yc * ys + cc * ys * ys) / (2 * (cc * ss - cs * cs));
}
)";

constexpr double two_pi = 2 * std::numbers::pi;
constexpr double true_period = 2.718;

struct Problem {
  std::vector<double> t, y, omega;
};

Problem make_problem() {
  std::mt19937 random(1);
  std::uniform_real_distribution when(0.0, 100.0);
  std::normal_distribution noise(0.0, 1.0);
  Problem problem;
  for (int i = 0; i < 1000; ++i) {
    problem.t.push_back(when(random));
    problem.y.push_back(std::sin(two_pi * problem.t.back() / true_period) + noise(random));
  }
  const double mean =
      std::reduce(problem.y.begin(), problem.y.end()) / static_cast<double>(problem.y.size());
  for (double& value : problem.y) value -= mean;
  for (int k = 0; k < 10000; ++k) problem.omega.push_back(two_pi * (0.02 + (k * 2e-4)));
  return problem;
}

/// The textbook form, with Lomb's time shift.
double power_on_host(const Problem& problem, double omega) {
  double sines = 0;
  double cosines = 0;
  for (const double t : problem.t) {
    sines += std::sin(2 * omega * t);
    cosines += std::cos(2 * omega * t);
  }
  const double shift = std::atan2(sines, cosines) / 2;
  double yc = 0;
  double ys = 0;
  double cc = 0;
  double ss = 0;
  for (std::size_t i = 0; i < problem.t.size(); ++i) {
    const double c = std::cos((omega * problem.t[i]) - shift);
    const double s = std::sin((omega * problem.t[i]) - shift);
    yc += problem.y[i] * c;
    ys += problem.y[i] * s;
    cc += c * c;
    ss += s * s;
  }
  return ((yc * yc / cc) + (ys * ys / ss)) / 2;
}

template <class T>
bool run(const kjit::Module& module, const Problem& problem, const std::vector<double>& expected,
         double tolerance) {
  const auto upload = [](const std::vector<double>& values) {
    return kjit::from_vector(std::vector<T>(values.begin(), values.end()));
  };
  const kjit::Array<T> t = upload(problem.t);
  const kjit::Array<T> y = upload(problem.y);
  const kjit::Array<T> omega = upload(problem.omega);
  const kjit::Array<T> power = kjit::empty_like(omega);

  const std::string type = kjit::dtype_of<T>().name();
  const kjit::Kernel kernel = module.kernel("lomb_scargle<" + type + ">");
  kernel.prepare(t, y, omega, power);
  const auto start = std::chrono::steady_clock::now();
  kernel.launch(omega.size(), t, y, omega, power);
  const std::vector<T> result = power.to_vector();
  const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

  const double highest = std::ranges::max(expected);
  double worst = 0;
  for (std::size_t k = 0; k < result.size(); ++k) {
    const double error = std::abs(result[k] - expected[k]) / highest;
    worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
  }
  const double period =
      two_pi /
      problem.omega[static_cast<std::size_t>(std::ranges::max_element(result) - result.begin())];
  const bool is_right = worst < tolerance && std::abs(period - true_period) < 0.01;
  std::printf("%-8s period %.4f (true %.4f), run %.2f ms, error against the host %.1e: %s\n",
              type.c_str(), period, true_period, taken.count(), worst, is_right ? "ok" : "WRONG");
  return is_right;
}

}  // namespace

int main() try {
  const kjit::Device device = kjit::current_device();
  std::printf("device   %s (%s)\n", device.id().c_str(), device.name().c_str());

  const kjit::CompileOptions options{
      .name_expressions = {"lomb_scargle<float>", "lomb_scargle<double>"},
      .name = "periodogram.kj"};
  const kjit::CompileReport first = kjit::Module::from_dialect(source, options).compile();
  std::printf("compile  %.1f ms: %d compiled, %d from the cache\n", first.seconds * 1000,
              first.compiled, first.cached);
  const kjit::Module module = kjit::Module::from_dialect(source, options);
  const kjit::CompileReport second = module.compile();
  std::printf("cache    %.1f ms for the same source again: %d compiled, %d from the cache\n",
              second.seconds * 1000, second.compiled, second.cached);

  const Problem problem = make_problem();
  std::vector<double> expected(problem.omega.size());
  std::ranges::transform(problem.omega, expected.begin(),
                         [&](double omega) { return power_on_host(problem, omega); });
  const bool float_is_right = run<float>(module, problem, expected, 1e-3);
  return run<double>(module, problem, expected, 1e-10) && float_is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
