#pragma once

#include <cstdint>
#include <optional>

namespace kjit {

/// Part of one dimension, as in Python: `{2, 10}`, `{.step = -1}`, or `{}` for all of it. A
/// negative `start` or `stop` counts from the end. Unlike in Python, one out of range is an
/// ArgumentError.
struct Slice {
  /// The first position; by default, the end that `step` starts from.
  std::optional<std::int64_t> start{};
  /// The position to stop before; by default, go to the other end.
  std::optional<std::int64_t> stop{};
  /// By default 1. It may be negative, but not 0.
  std::optional<std::int64_t> step{};

  /// Compares every member.
  friend bool operator==(const Slice&, const Slice&) = default;
};

}  // namespace kjit
