#include "runtime/plan/views.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

Axis& axis_at(Walk& walk, int dimension) {
  if (dimension < 0 || dimension >= walk.rank) refuse_dimension(dimension, walk.rank);
  return walk.array.axes[dimension];
}

/// Makes position `start` of `axis` its first.
void advance(Walk& walk, Axis& axis, std::int64_t start) {
  if (is_empty(walk)) return;
  if (is_indexed(axis)) {
    axis.index =
        static_cast<const char*>(axis.index) + (start * axis.index_stride * axis.index_bytes);
  } else if (walk.array.bucket_count != 0) {
    walk.array.origin += start * axis.stride;
  } else {
    walk.array.data =
        static_cast<char*>(walk.array.data) + (start * axis.stride * stride_unit(walk));
  }
}

/// Takes `ratio` elements into each new one; false if the last dimensions do not allow it. The
/// strides count bytes.
bool fold(Walk& walk, std::int64_t ratio) {
  const std::int64_t bytes = walk.element_bytes;
  Walk whole = walk;
  std::int64_t taken = 1;
  for (; whole.rank > 0 && taken < ratio; --whole.rank) {
    const Axis& last = axes(whole).back();
    if (is_indexed(last) || (last.stride != taken * bytes && last.extent != 1)) break;
    taken *= last.extent;
  }
  if (taken == ratio) {
    walk = whole;
    if (walk.rank == 0) walk.array.axes[walk.rank++] = {.extent = 1, .stride = ratio * bytes};
    return true;
  }
  if (walk.rank == 0) return false;
  Axis& last = axes(walk).back();
  if (is_indexed(last) || last.stride != bytes || last.extent % ratio != 0) return false;
  last = {.extent = last.extent / ratio, .stride = ratio * bytes};
  return true;
}

/// Splits each element into `ratio`. The strides count bytes.
bool unfold(Walk& walk, std::int64_t ratio) {
  if (walk.rank == max_array_rank) return false;
  walk.array.axes[walk.rank++] = {.extent = ratio, .stride = walk.element_bytes / ratio};
  return true;
}

}  // namespace

Walk sliced(Walk walk, int dimension, const Slice& slice) {
  Axis& axis = axis_at(walk, dimension);
  const std::int64_t step = slice.step.value_or(1);
  if (step == 0) fail<ArgumentError>("a slice's step cannot be 0");
  const auto position = [&](std::int64_t given) {
    if (given < -axis.extent || given > axis.extent) {
      fail<ArgumentError>("{} is out of range for a slice of dimension {}, whose extent is {}",
                          given, dimension, axis.extent);
    }
    const std::int64_t at = given < 0 ? given + axis.extent : given;
    return step < 0 ? std::min(at, axis.extent - 1) : at;
  };
  const std::int64_t start =
      slice.start ? position(*slice.start) : (step > 0 ? 0 : axis.extent - 1);
  const std::int64_t stop = slice.stop ? position(*slice.stop) : (step > 0 ? axis.extent : -1);
  const bool has_any = step > 0 ? stop > start : stop < start;
  axis.extent = has_any ? ((stop - start - (step > 0 ? 1 : -1)) / step) + 1 : 0;
  advance(walk, axis, start);
  if (axis.extent > 1) (is_indexed(axis) ? axis.index_stride : axis.stride) *= step;
  return walk;
}

Walk selected(Walk walk, int dimension, std::int64_t index) {
  Axis& axis = axis_at(walk, dimension);
  if (is_indexed(axis))
    fail<ArgumentError>("select cannot drop an indexed dimension; slice it instead");
  if (index < -axis.extent || index >= axis.extent) {
    fail<ArgumentError>("{} is out of range for dimension {}, whose extent is {}", index, dimension,
                        axis.extent);
  }
  advance(walk, axis, index < 0 ? index + axis.extent : index);
  erase_axis(walk, dimension);
  return walk;
}

Walk permuted(const Walk& walk, const Shape& order) {
  const auto is_named_once = [&](std::int64_t d) {
    return d < walk.rank && std::ranges::count(order, d) == 1;
  };
  if (order.rank() != walk.rank || !std::ranges::all_of(order, is_named_once))
    fail<ArgumentError>("{} is not an order of the {} dimensions", order.to_string(), walk.rank);
  Walk result = walk;
  for (int d = 0; d < walk.rank; ++d) result.array.axes[d] = walk.array.axes[order[d]];
  return result;
}

Walk reshaped(const Walk& walk, const Shape& shape) {
  const Shape old = shape_of(walk);
  if (shape == old) return walk;
  if (element_count(shape, 1) != element_count(old, 1)) {
    fail<ArgumentError>("cannot reshape {} to {}: the numbers of elements differ", old.to_string(),
                        shape.to_string());
  }
  Walk result = make_walk(walk.array.data, static_cast<std::size_t>(walk.element_bytes), shape);
  const Layout layout = layout_of(walk);
  if (layout == Layout::contiguous) return result;

  // Each new dimension must divide one of the evenly spaced runs that the old ones form.
  result.array.has_byte_strides = walk.array.has_byte_strides;
  Walk runs = walk;
  collapse(runs, runs);
  bool fits = layout == Layout::strided;
  for (int d = result.rank - 1; fits && d >= 0; --d) {
    if (axes(runs).back().extent == 1 && runs.rank > 1) --runs.rank;
    Axis& run = axes(runs).back();
    result.array.axes[d].stride = run.stride;
    fits = run.extent % shape[d] == 0;
    run = {.extent = run.extent / shape[d], .stride = run.stride * shape[d]};
  }
  if (!fits)
    fail<ArgumentError>("cannot reshape this view of {} to {} without a copy; clone it first",
                        old.to_string(), shape.to_string());
  return result;
}

Walk indexed(Walk walk, int dimension, const Walk& index) {
  Axis& axis = axis_at(walk, dimension);
  if (is_indexed(axis)) {
    fail<ArgumentError>(
        "dimension {} is indexed already; combine the two with first.indexed({{second}}).clone()",
        dimension);
  }
  const Axis& entries = index.array.axes[0];
  axis = {entries.extent, axis.stride,         index.array.data,
          entries.stride, index.element_bytes, axis.extent};
  return walk;
}

Walk reinterpreted(const Walk& walk, DType from, DType to) {
  Walk result = with_byte_strides(walk);
  const bool is_bucketed = walk.array.bucket_count != 0;
  bool fits = to.size() == from.size();
  if (!fits && !is_bucketed && to.size() != 0) {
    if (from.size() % to.size() == 0)
      fits = unfold(result, static_cast<std::int64_t>(from.size() / to.size()));
    if (to.size() % from.size() == 0)
      fits = fold(result, static_cast<std::int64_t>(to.size() / from.size()));
  }
  if (!fits) {
    fail<ArgumentError>(
        "cannot reinterpret {} of {} as {}: its last dimensions do not make whole, adjacent "
        "elements within {} dimensions",
        shape_of(walk).to_string(), from.name(), to.name(), max_array_rank);
  }
  const std::size_t address =
      is_bucketed ? from.alignment() : reinterpret_cast<std::uintptr_t>(walk.array.data);
  if ((address % to.alignment() != 0 && !is_empty(walk)) ||
      !has_steps_of(result, static_cast<std::int64_t>(to.alignment()))) {
    fail<ArgumentError>("cannot reinterpret as {}: the elements are not aligned to {} bytes",
                        to.name(), to.alignment());
  }
  result.element_bytes = static_cast<std::int64_t>(to.size());
  return with_whole_strides(result);
}

}  // namespace kjit::detail
