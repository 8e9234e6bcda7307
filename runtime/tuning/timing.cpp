#include "runtime/tuning/timing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace kjit::detail {
namespace {

/// The standard error of the median, from the median deviation, which ignores outliers.
double error_of(Samples samples) {
  const double middle = median_of(samples);
  for (double& sample : samples) sample = std::abs(sample - middle);
  return 1.86 * median_of(samples) / std::sqrt(static_cast<double>(samples.size()));
}

}  // namespace

double median_of(Samples samples) {
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

std::size_t earliest_of_the_fastest(std::span<const Samples> candidates, NoiseFloor floor) {
  const Samples& fastest = *std::ranges::min_element(candidates, {}, median_of);
  const double best = median_of(fastest);
  const auto is_as_fast = [&](const Samples& samples) {
    const double noise = 3 * std::hypot(error_of(samples), error_of(fastest));
    return median_of(samples) - best <=
           std::max({noise, best * floor.relative, floor.milliseconds});
  };
  return static_cast<std::size_t>(std::ranges::find_if(candidates, is_as_fast) -
                                  candidates.begin());
}

std::vector<std::size_t> finalists_among(std::span<const double> times, NoiseFloor floor) {
  constexpr std::size_t fastest_count = 6;
  constexpr std::size_t earliest_count = 3;
  const double best = std::ranges::min(times);
  std::vector<std::size_t> close(times.size());
  std::iota(close.begin(), close.end(), 0);
  std::erase_if(close, [&](std::size_t i) {
    return times[i] > (best * (1 + (10 * floor.relative))) + (10 * floor.milliseconds);
  });
  std::set<std::size_t> chosen;
  const auto take = [&](std::size_t count) {
    std::ranges::copy(std::span(close).first(std::min(count, close.size())),
                      std::inserter(chosen, chosen.end()));
  };
  take(earliest_count);
  std::ranges::sort(close, {}, [&](std::size_t i) { return times[i]; });
  take(fastest_count);
  return {chosen.begin(), chosen.end()};
}

}  // namespace kjit::detail
