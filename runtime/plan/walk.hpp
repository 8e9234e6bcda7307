#pragma once

// Where an array's elements lie. These throw ArgumentError.

#include <algorithm>
#include <cstdint>
#include <span>

#include "kjit/any_array.hpp"
#include "runtime/plan/elements.hpp"

namespace kjit::detail {

using abi::Axis;

static_assert(Walk::most_axes == max_array_rank);

inline std::span<Axis> axes(Walk& walk) {
  return {walk.array.axes, static_cast<std::size_t>(walk.rank)};
}
inline std::span<const Axis> axes(const Walk& walk) {
  return {walk.array.axes, static_cast<std::size_t>(walk.rank)};
}

inline bool is_indexed(const Axis& axis) { return axis.index != nullptr; }
inline bool has_byte_strides(const Walk& walk) { return walk.array.has_byte_strides != 0; }
inline bool is_empty(const Walk& walk) {
  return std::ranges::count(axes(walk), 0, &Axis::extent) > 0;
}

/// The product of the extents. Throws if that, times `element_bytes`, overflows.
std::int64_t element_count(const Shape& shape, std::size_t element_bytes);

/// Empty `strides` mean contiguous.
Walk make_walk(void* data, std::size_t element_bytes, const Shape& shape,
               const Strides& strides = {});

/// The same elements, with strides that count bytes.
Walk with_byte_strides(Walk walk);
/// The same elements, with strides that count elements if that can be said.
Walk with_whole_strides(Walk walk);
/// Whether each step from one element to another is a multiple of `bytes`.
bool has_steps_of(const Walk& walk, std::int64_t bytes);
/// Throws, naming `user`, if the strides count bytes.
void check_whole_strides(const Walk& walk, const char* user);

Shape shape_of(const Walk& walk);
Strides strides_of(const Walk& walk);
Layout layout_of(const Walk& walk);

/// The bytes [low, high) around `walk.array.data` in which the elements of an array that is not
/// bucketed lie.
struct Span {
  std::int64_t low = 0;
  std::int64_t high = 0;
};
Span span_of(const Walk& walk);

void erase_axis(Walk& walk, int dimension);

/// Merges the dimensions that both arrays step through as one, so that fewer divisions remain.
void collapse(Walk& first, Walk& second);

}  // namespace kjit::detail
