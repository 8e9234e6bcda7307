#include "runtime/plan/walk.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

std::int64_t times(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product))
    fail<ArgumentError>("the size or stride {} * {} overflows 64 bits", a, b);
  return product;
}

std::int64_t plus(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum))
    fail<ArgumentError>("the size {} + {} overflows 64 bits", a, b);
  return sum;
}

bool continues(const Axis& outer, const Axis& inner) {
  return !is_indexed(outer) && !is_indexed(inner) && outer.stride == inner.stride * inner.extent;
}

}  // namespace

void refuse_count(std::int64_t value) {
  fail<ArgumentError>("a size, extent or offset cannot be negative, got {}", value);
}
void refuse_count(std::uint64_t value) {
  fail<ArgumentError>("{} is too large for a size, extent or offset; was it a negative number?",
                      value);
}
void refuse_rank(std::size_t rank) {
  fail<ArgumentError>("arrays have at most {} dimensions, and launches at most {}, got {}",
                      max_array_rank, max_rank, rank);
}
void refuse_dimension(std::int64_t dimension, int rank) {
  fail<ArgumentError>("there is no dimension {} at rank {}", dimension, rank);
}

[[gnu::hot]] std::int64_t element_count(const Shape& shape, std::size_t element_bytes) {
  auto bytes = static_cast<std::int64_t>(element_bytes);
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {  // Strides must fit even where an extent is 0.
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes)) {
      fail<ArgumentError>("the size of {} overflows 64 bits", shape.to_string());
    }
    count *= extent;
  }
  return count;
}

Walk make_walk(void* data, std::size_t element_bytes, const Shape& shape, const Strides& strides) {
  element_count(shape, element_bytes);
  if (strides.rank() != 0 && strides.rank() != shape.rank()) {
    fail<ArgumentError>("the shape {} needs {} strides, got {}", shape.to_string(), shape.rank(),
                        strides.to_string());
  }
  Walk walk{static_cast<std::int64_t>(element_bytes), shape.rank(), {.data = data}};
  std::int64_t dense = 1;
  for (int d = walk.rank - 1; d >= 0; --d) {
    walk.array.axes[d] = {.extent = shape[d], .stride = strides.rank() != 0 ? strides[d] : dense};
    dense *= shape[d];
  }
  if (strides.rank() != 0) span_of(walk);  // For its overflow checks.
  return walk;
}

Walk with_byte_strides(Walk walk) {
  for (Axis& axis : axes(walk)) axis.stride = times(axis.stride, stride_unit(walk));
  walk.array.has_byte_strides = 1;
  return walk;
}

Walk with_whole_strides(Walk walk) {
  if (!has_byte_strides(walk) || !has_steps_of(walk, walk.element_bytes)) return walk;
  for (Axis& axis : axes(walk)) axis.stride /= walk.element_bytes;
  walk.array.has_byte_strides = 0;
  return walk;
}

bool has_steps_of(const Walk& walk, std::int64_t bytes) {
  return is_empty(walk) || std::ranges::all_of(axes(walk), [&](const Axis& axis) {
           return (axis.extent == 1 && !is_indexed(axis)) ||
                  axis.stride * stride_unit(walk) % bytes == 0;
         });
}

void check_whole_strides(const Walk& walk, const char* user) {
  if (!has_byte_strides(walk)) return;
  fail<ArgumentError>(
      "{} needs strides of whole elements, but this view's elements of {} bytes have padding "
      "between them; clone it first",
      user, walk.element_bytes);
}

Shape shape_of(const Walk& walk) {
  Shape shape;
  for (const Axis& axis : axes(walk)) shape.push_back(axis.extent);
  return shape;
}

Strides strides_of(const Walk& walk) {
  Strides strides;
  for (const Axis& axis : axes(walk)) strides.push_back(axis.stride);
  return strides;
}

Layout layout_of(const Walk& walk) {
  if (std::ranges::any_of(axes(walk), is_indexed)) return Layout::indexed;
  if (walk.array.bucket_count != 0) return Layout::bucketed;
  if (has_byte_strides(walk)) return Layout::strided;
  std::int64_t dense = 1;
  for (int d = walk.rank - 1; d >= 0; --d) {
    const Axis& axis = walk.array.axes[d];
    if (axis.extent != 1 && axis.stride != dense)
      return is_empty(walk) ? Layout::contiguous : Layout::strided;
    dense *= axis.extent;
  }
  return Layout::contiguous;
}

Span span_of(const Walk& walk) {
  if (is_empty(walk)) return {};
  Span span{0, walk.element_bytes};
  for (const Axis& axis : axes(walk)) {
    const std::int64_t last =
        std::max<std::int64_t>((is_indexed(axis) ? axis.index_limit : axis.extent) - 1, 0);
    const std::int64_t reach = times(times(axis.stride, stride_unit(walk)), last);
    std::int64_t& end = reach < 0 ? span.low : span.high;
    end = plus(end, reach);
  }
  plus(span.high, times(span.low, -1));
  return span;
}

void erase_axis(Walk& walk, int dimension) {
  const std::span<Axis> tail = axes(walk).subspan(static_cast<std::size_t>(dimension));
  std::shift_left(tail.begin(), tail.end(), 1);
  --walk.rank;
}

void collapse(Walk& first, Walk& second) {
  const auto drop = [&](int d) {
    erase_axis(first, d);
    if (&second != &first) erase_axis(second, d);
  };
  for (int d = first.rank - 1; d >= 0 && first.rank > 1; --d) {
    if (first.array.axes[d].extent == 1 && !is_indexed(first.array.axes[d]) &&
        !is_indexed(second.array.axes[d]))
      drop(d);
  }
  for (int d = first.rank - 2; d >= 0; --d) {
    if (!continues(first.array.axes[d], first.array.axes[d + 1]) ||
        !continues(second.array.axes[d], second.array.axes[d + 1]))
      continue;
    first.array.axes[d + 1].extent = second.array.axes[d + 1].extent =
        first.array.axes[d].extent * first.array.axes[d + 1].extent;
    drop(d);
  }
}

}  // namespace kjit::detail
