#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/artifact/winner.hpp"
#include "kjit/choice.hpp"

namespace kjit::detail {

/// The candidates of a tuner. Each combination has a number, from 0 in the space's order. None is
/// stored, so a space may be of any size.
class Space {
 public:
  using Index = std::uint64_t;
  using Filter = std::function<bool(const Choice&)>;

  /// Throws ArgumentError if it is malformed, or has no candidate.
  Space(std::string_view expression, TuningSpace axes, Filter filter);

  const std::string& expression() const { return expression_; }
  const TuningSpace& axes() const { return axes_; }
  /// With those that the filter refuses.
  Index size() const { return size_; }
  /// Without them, if the space is small enough to count.
  Index candidate_count() const { return candidate_count_; }
  /// Covers the axes and what the filter does.
  const std::string& digest() const { return digest_; }

  /// The first few that pass the filter, in order; at least one.
  const std::vector<Index>& opening() const { return opening_; }

  Choice choice(Index index) const;
  bool passes(Index index) const { return !filter_ || filter_(choice(index)); }
  /// Nothing unless these are the values of a candidate.
  std::optional<Index> find(const Macros& values) const;

  /// Visits each index once as `step` goes from 0 to `size()`, and spreads them evenly from the
  /// start.
  Index scattered(Index step) const;
  /// Those that differ in one axis, by 1, 2, 4... places, the nearest first.
  std::vector<Index> neighbours(Index index) const;

  /// The expression with the choice's values in place of its names.
  std::string kernel(const Choice& choice) const;
  /// The values of the names that the expression lacks.
  Macros macros(const Choice& choice) const;

 private:
  void check_axes();
  void survey();

  std::string expression_;
  TuningSpace axes_;
  Filter filter_;
  Index size_ = 1;
  Index stride_ = 1;
  Index candidate_count_ = 0;
  std::string digest_;
  std::vector<Index> opening_;
};

Macros values_of(const Choice& choice);

}  // namespace kjit::detail
