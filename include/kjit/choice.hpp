#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kjit/export.hpp"
#include "kjit/shape.hpp"

namespace kjit {

/// One value that a name of a tuning space may take.
struct KJIT_API TuningValue {
  /// An integer. Throws ArgumentError for one of 2^63 or more.
  template <Integer I>
  TuningValue(I value) : number(detail::checked(value, true)), text(std::to_string(+value)) {}
  /// `true` or `false`, whose numbers are 1 and 0.
  template <std::same_as<bool> B>
  TuningValue(B value) : number(value ? 1 : 0), text(value ? "true" : "false") {}
  /// Text that goes into the source as it is, such as a type's name. Text that spells an integer or
  /// a bool is the same as that value.
  TuningValue(std::string value);
  /// The same.
  TuningValue(const char* value) : TuningValue(std::string(value)) {}

  /// Nothing for other text.
  std::optional<std::int64_t> number;
  /// As the source gets it.
  std::string text;

  /// Compares every member.
  friend bool operator==(const TuningValue&, const TuningValue&) = default;
};

/// A name, and the values to try for it.
struct TuningAxis {
  /// From a list, such as `{"TILE", {16, 32}}`.
  TuningAxis(std::string identifier, std::vector<TuningValue> all)
      : name(std::move(identifier)), values(std::move(all)) {}
  /// From any range of numbers or texts.
  template <std::ranges::common_range R>
    requires std::convertible_to<std::ranges::range_value_t<R>, TuningValue> &&
                 (!std::convertible_to<R, std::string_view>)
  TuningAxis(std::string identifier, const R& all)
      : name(std::move(identifier)), values(std::ranges::begin(all), std::ranges::end(all)) {}

  /// A C++ identifier.
  std::string name;
  /// In order of preference.
  std::vector<TuningValue> values;
};

/// Every combination of the axes' values is a candidate. They are in the order of nested loops,
/// with the last axis innermost.
using TuningSpace = std::vector<TuningAxis>;

/// One value for each name of a space.
struct KJIT_API Choice {
  /// The names and their values, in the space's order.
  std::vector<std::pair<std::string, TuningValue>> values;

  /// A name's number. Throws ArgumentError if there is no such name, or its value is other text.
  std::int64_t operator[](std::string_view name) const {
    for (const auto& [each, value] : values) {
      if (each == name && value.number) return *value.number;
    }
    refuse_number(name);
  }
  /// A name's value as text. Throws ArgumentError if there is no such name.
  const std::string& text(std::string_view name) const;
  /// Such as `TILE=16 UNROLL=4`.
  std::string to_string() const;

  /// Compares every name and value.
  friend bool operator==(const Choice&, const Choice&) = default;

 private:
  [[noreturn]] void refuse_number(std::string_view name) const;
};

/// What became of one candidate.
struct TuningCandidate {
  /// Which it is.
  Choice choice;
  /// The time of one launch; 0 if it was dropped.
  double milliseconds = 0;
  /// Why it was dropped; else empty.
  std::string dropped;
};

/// What a tuned launch ran, and how that was chosen.
struct TuningResult {
  /// The candidate that ran.
  Choice choice;
  /// True if the launch used the result of earlier tuning: its own Tuner's, the cache's or a
  /// bundle's. False if it tuned, or ran the first candidate because it could not.
  bool was_stored = false;
  /// Those that were tried, in the space's order. Empty for a bundle, and where nothing was tuned.
  std::vector<TuningCandidate> candidates;
  /// The kernel that ran, with its template arguments.
  std::string kernel;
  /// How long the tuning took, when it was done.
  double seconds = 0;
};

}  // namespace kjit
