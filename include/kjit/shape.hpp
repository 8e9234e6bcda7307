#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <string>
#include <type_traits>

#include "kjit/export.hpp"

namespace kjit {

/// The most dimensions that a kernel's `View` or a launch can have.
inline constexpr int max_rank = 4;
/// The most dimensions that an array can have.
inline constexpr int max_array_rank = 8;

/// Any integer type of up to 64 bits, except `bool`.
template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8;

namespace detail {

[[noreturn]] KJIT_API void refuse_count(std::int64_t value);
[[noreturn]] KJIT_API void refuse_count(std::uint64_t value);
[[noreturn]] KJIT_API void refuse_rank(std::size_t rank);
[[noreturn]] KJIT_API void refuse_dimension(std::int64_t dimension, int rank);

/// Throws ArgumentError for a value that an int64 cannot hold, or a negative one unless
/// `is_signed`.
template <Integer I>
constexpr std::int64_t checked(I value, bool is_signed = false) {
  if constexpr (std::is_signed_v<I>) {
    if (value < 0 && !is_signed) refuse_count(std::int64_t{value});
  } else if (std::uint64_t{value} >> 63 != 0) {
    refuse_count(std::uint64_t{value});
  }
  return static_cast<std::int64_t>(value);
}

/// One number for each dimension, from integers of any types or from a range of them.
template <bool is_signed>
class Dimensions {
 public:
  constexpr Dimensions() = default;

  template <Integer... I>
  constexpr Dimensions(I... values) {
    (push_back(values), ...);
  }

  template <std::ranges::sized_range R>
    requires Integer<std::ranges::range_value_t<R>>
  constexpr Dimensions(const R& values) {
    if (std::ranges::size(values) > max_array_rank) refuse_rank(std::ranges::size(values));
    for (const auto value : values) push_back(value);
  }

  template <Integer I>
  constexpr void push_back(I value) {
    if (rank_ == max_array_rank) refuse_rank(max_array_rank + 1);
    values_[static_cast<std::size_t>(rank_++)] = checked(value, is_signed);
  }

  constexpr int rank() const { return rank_; }
  constexpr std::size_t size() const { return static_cast<std::size_t>(rank_); }
  constexpr const std::int64_t* begin() const { return values_.data(); }
  constexpr const std::int64_t* end() const { return values_.data() + rank_; }

  template <Integer I>
  constexpr std::int64_t operator[](I dimension) const {
    const auto index = static_cast<std::size_t>(dimension);
    if (index >= size()) refuse_dimension(static_cast<std::int64_t>(dimension), rank_);
    return values_[index];
  }

  /// Such as `[3, 4]`.
  std::string to_string() const {
    std::string text = "[";
    for (const std::int64_t value : *this)
      text.append(text.size() > 1 ? ", " : "").append(std::to_string(value));
    return text + ']';
  }

  friend constexpr bool operator==(const Dimensions&, const Dimensions&) = default;

 private:
  int rank_ = 0;
  std::array<std::int64_t, max_array_rank> values_{};
};

}  // namespace detail

/// An array's extents: `n`, `{rows, columns}`, a range of integers, or `{}` for a scalar. A
/// negative number, or more than `max_array_rank` of them, throws ArgumentError.
///
/// It has `rank()`, `size()` (the same, unsigned), a checked `operator[]`, `begin()`, `end()`,
/// `push_back()`, `to_string()` and `==`.
using Shape = detail::Dimensions<false>;
/// The number of logical threads along each dimension of a dialect launch, which takes up to
/// `max_rank` of them.
using Extent = Shape;

/// The step between neighbours in each dimension, in elements. It is like a Shape, but its numbers
/// may be negative.
using Strides = detail::Dimensions<true>;

/// A size or an offset, from an integer of any type. A negative one is an ArgumentError.
class Count {
 public:
  constexpr Count() = default;
  /// Throws ArgumentError for a negative value, or one of 2^63 or more.
  template <Integer I>
  constexpr Count(I value) : value_(detail::checked(value)) {}

  /// The value.
  constexpr operator std::int64_t() const { return value_; }

 private:
  std::int64_t value_ = 0;
};

}  // namespace kjit
