#pragma once

#include "runtime/tape/regions.hpp"

namespace kjit::detail {

/// How a step takes part in a backward pass.
struct StepActivity {
  /// Whether a gradient goes through it. If not, the rest is empty.
  bool is_needed = false;
  /// For each touch, whether it has a gradient here.
  std::vector<bool> is_active{};
  /// Whether the loss depends on what the step left there.
  std::vector<bool> is_result{};
};

/// Follows what depends on the program's arrays forwards, and what the loss depends on backwards.
/// With no loss, every array with a gradient counts as one. Throws UnsupportedError for a step on
/// the way that has no derivative.
std::vector<StepActivity> find_activity(const std::deque<Step>& steps, Regions& regions,
                                        const Elements* loss);

}  // namespace kjit::detail
