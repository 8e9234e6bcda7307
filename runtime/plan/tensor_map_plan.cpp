#include "runtime/plan/tensor_map_plan.hpp"

#include <bit>

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

using MapOptions = TensorMapOptions;

void check_map_elements(DType type, const MapOptions& options) {
  if (!std::has_single_bit(type.size()) || type.size() > 8) {
    fail<ArgumentError>(
        "a tensor map's elements have 1, 2, 4 or 8 bytes, got {}; reinterpret the array",
        type.name());
  }
  if (options.fill == MapOptions::Fill::nan && type.kind() != DType::Kind::floating &&
      type.kind() != DType::Kind::bfloat) {
    fail<ArgumentError>(
        "a tensor map fills with NaN only for half, bfloat16, float and double, got {}",
        type.name());
  }
}

void check_map_sizes(const Shape& sizes, const char* what, int rank, int most) {
  const auto fits = [&](std::int64_t size) { return size >= 1 && size <= most; };
  if (sizes.rank() != rank || !std::ranges::all_of(sizes, fits)) {
    fail<ArgumentError>(
        "a tensor map's {} must be from 1 to {} for each of the array's {} dimensions, got {}",
        what, most, rank, sizes.to_string());
  }
}

void check_map_box(const MapOptions& options, int rank, std::int64_t element_bytes) {
  check_map_sizes(options.box, "box", rank, 256);
  const bool has_steps = options.element_strides.rank() != 0;
  if (has_steps) check_map_sizes(options.element_strides, "element strides", rank, 8);
  if (options.interleave != MapOptions::Interleave::none) {
    if (rank < 3)
      fail<ArgumentError>("an interleaved tensor map needs at least 3 dimensions, got {}", rank);
    if (options.interleave == MapOptions::Interleave::bytes32 &&
        options.swizzle != MapOptions::Swizzle::bytes32)
      fail<ArgumentError>("a tensor map that is interleaved by 32 bytes needs Swizzle::bytes32");
    return;
  }
  if (has_steps && options.element_strides[rank - 1] != 1) {
    fail<ArgumentError>(
        "a tensor map's last element stride must be 1 unless it is interleaved, got {}; CUDA would "
        "silently ignore it",
        options.element_strides.to_string());
  }
  const std::int64_t row = options.box[rank - 1] * element_bytes;
  if (row % 16 != 0) {
    fail<ArgumentError>(
        "a row of a tensor map's box must be a multiple of 16 bytes, but {} gives {}",
        options.box.to_string(), row);
  }
  const int span = 16 << static_cast<int>(options.swizzle);
  if (options.swizzle != MapOptions::Swizzle::none && row > span) {
    fail<ArgumentError>(
        "a row of a tensor map's box must be within the swizzle's {} bytes, but {} gives {}", span,
        options.box.to_string(), row);
  }
}

/// In bytes. A dimension of one element may have any stride, as nothing steps along it.
std::uint64_t map_stride(const Axis& axis, int dimension, std::int64_t element_bytes,
                         int alignment) {
  const std::int64_t bytes = axis.extent == 1 ? alignment : axis.stride * element_bytes;
  if (bytes < 0 || bytes % alignment != 0 || bytes >= std::int64_t{1} << 40) {
    fail<ArgumentError>(
        "a tensor map's strides must be multiples of {} bytes from 0 to below 2^40, but dimension "
        "{} "
        "has {}; pad the rows, and slice the array",
        alignment, dimension, bytes);
  }
  return static_cast<std::uint64_t>(bytes);
}

}  // namespace

TensorMapPlan plan_tensor_map(const Walk& walk, DType type, const TensorMapOptions& options) {
  if (const Layout layout = layout_of(walk);
      layout != Layout::contiguous && layout != Layout::strided)
    fail<ArgumentError>("a tensor map needs a contiguous or strided array; clone it first");
  if (walk.rank > TensorMapPlan::most_dimensions) {
    fail<ArgumentError>("a tensor map has at most {} dimensions, got {}; reshape the array",
                        TensorMapPlan::most_dimensions, shape_of(walk).to_string());
  }
  check_whole_strides(walk, "a tensor map");
  check_map_elements(type, options);
  check_map_box(options, walk.rank, walk.element_bytes);
  const int alignment = options.interleave == MapOptions::Interleave::bytes32 ? 32 : 16;
  if (const auto past = reinterpret_cast<std::intptr_t>(walk.array.data) % alignment; past != 0) {
    fail<ArgumentError>(
        "a tensor map's array must start at a multiple of {} bytes, but starts {} bytes past one",
        alignment, past);
  }
  TensorMapPlan plan{.type = type, .data = walk.array.data, .options = options};
  for (int d = walk.rank - 1; d >= 0; --d, ++plan.rank) {
    const Axis& axis = walk.array.axes[d];
    if (axis.extent < 1 || axis.extent > std::int64_t{1} << 32) {
      fail<ArgumentError>("a tensor map's extents must be from 1 to 2^32, got {}",
                          shape_of(walk).to_string());
    }
    if (plan.rank > 0) {
      plan.strides.at(plan.rank - 1) = map_stride(axis, d, walk.element_bytes, alignment);
    } else if (axis.stride != 1 && axis.extent != 1) {
      fail<ArgumentError>(
          "a tensor map needs a stride of 1 along the last dimension, got {}; transpose the array, "
          "or clone it",
          axis.stride);
    }
    plan.extents.at(plan.rank) = static_cast<std::uint64_t>(axis.extent);
    plan.box.at(plan.rank) = static_cast<std::uint32_t>(options.box[d]);
    plan.element_strides.at(plan.rank) = static_cast<std::uint32_t>(
        options.element_strides.rank() != 0 ? options.element_strides[d] : 1);
  }
  return plan;
}

}  // namespace kjit::detail
