#pragma once

namespace kjit {

/// What a kernel is checked for as it runs. A wait for a launch that failed a check throws
/// CheckError. A check that a device cannot make is a warning there.
struct Checks {
  /// Indices, addresses, integer divisions and casts. On a GPU, only in the dialect.
  bool bounds = false;
  /// Data races, diverging barriers, wrong masks and deadlocks. Only on the CPU.
  bool races = false;
  /// The first operation that makes a NaN out of numbers. On a GPU, only in the dialect.
  bool nan = false;

  /// Every check.
  static constexpr Checks all() { return {true, true, true}; }
  /// Whether any check is on.
  constexpr bool any() const { return bounds || races || nan; }
  /// Compares every member.
  friend bool operator==(const Checks&, const Checks&) = default;
};

}  // namespace kjit
