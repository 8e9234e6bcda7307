#pragma once

#include <array>

#include "kjit/tensor_map.hpp"
#include "runtime/plan/walk.hpp"

namespace kjit::detail {

/// A tiled tensor map as the driver takes it, with the fastest dimension first.
struct TensorMapPlan {
  static constexpr int most_dimensions = 5;

  DType type;
  void* data = nullptr;
  unsigned rank = 0;
  std::array<std::uint64_t, most_dimensions> extents{};
  /// In bytes, from the second dimension on.
  std::array<std::uint64_t, most_dimensions> strides{};
  std::array<std::uint32_t, most_dimensions> box{};
  std::array<std::uint32_t, most_dimensions> element_strides{};
  TensorMapOptions options;

  /// What one copy moves.
  std::int64_t box_bytes() const {
    auto bytes = static_cast<std::int64_t>(type.size());
    for (unsigned d = 0; d < rank; ++d)
      bytes *= (box[d] + element_strides[d] - 1) / element_strides[d];
    return bytes;
  }
};

/// Throws ArgumentError, stating the rule that the array or the options break.
TensorMapPlan plan_tensor_map(const Walk& walk, DType type, const TensorMapOptions& options);

}  // namespace kjit::detail
