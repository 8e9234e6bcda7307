#pragma once

// From noisy times to a winner.

#include <cstddef>
#include <span>
#include <vector>

namespace kjit::detail {

/// The times of one candidate, in milliseconds.
using Samples = std::vector<double>;

double median_of(Samples samples);

/// Differences that are too small to choose by, however steady the times are.
struct NoiseFloor {
  double relative;
  double milliseconds;
};

/// The place of the first that is as fast as the fastest, within the noise. None is empty.
std::size_t earliest_of_the_fastest(std::span<const Samples> candidates, NoiseFloor floor);

/// The places of those that are worth timing again, in order: the fastest few, and the earliest of
/// those that a rough time cannot tell from them.
std::vector<std::size_t> finalists_among(std::span<const double> times, NoiseFloor floor);

}  // namespace kjit::detail
