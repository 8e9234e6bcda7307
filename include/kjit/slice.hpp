#pragma once

#include <cstdint>
#include <optional>

namespace kjit {

/// Part of one dimension, as in Python: `{2, 10}`, `{.step = -1}`, or `{}` for all of it. A
/// negative `start` or `stop` counts from the end. Unlike in Python, one out of range is an
/// ArgumentError.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::optional<std::int64_t> step{};

  friend bool operator==(const Slice&, const Slice&) = default;
};

}  // namespace kjit
