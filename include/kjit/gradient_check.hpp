#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "kjit/any_array.hpp"

namespace kjit {

/// How `check_gradient` compares. Where a member is 0, the numbers' precision decides.
struct GradientCheckOptions {
  /// How far each number is moved both ways, times its size if that is over 1.
  double step = 0;
  /// The relative error that is allowed, beyond that of rounding the loss.
  double tolerance = 0;
  /// How many numbers of each input are tried, evenly spread.
  std::int64_t most_numbers = 1024;
};

/// The number at which a gradient agrees least with finite differences.
struct KJIT_API GradientCheck {
  /// Whether even that one is within the tolerance.
  bool agrees = true;
  /// Which of the inputs it is in.
  std::size_t input = 0;
  /// Which element, in row-major order.
  std::int64_t element = 0;
  /// Which of that element's floating-point numbers, such as 1 for the `y` of a `vec3`.
  int component = 0;
  /// What the tape gave.
  double gradient = 0;
  /// What finite differences gave.
  double estimate = 0;
  /// How far those two may differ.
  double allowed = 0;

  /// `agrees`.
  explicit operator bool() const { return agrees; }
  /// All of that, as a sentence.
  std::string to_string() const;
};

/// Compares the gradient of the first element of the array that `work` returns with central
/// differences. It runs `work` twice for each number, and afterwards puts back all that it wrote.
/// The inputs need no gradient, and keep any that they have. Throws as `Tape::backward` does.
KJIT_API GradientCheck check_gradient(const std::function<AnyArray()>& work,
                                      const std::vector<AnyArray>& inputs,
                                      const GradientCheckOptions& options = {});

}  // namespace kjit
