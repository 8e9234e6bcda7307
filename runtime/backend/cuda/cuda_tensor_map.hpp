#pragma once

#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"

namespace kjit::detail {

/// Throws UnsupportedError on a GPU that has no tensor maps, and ArgumentError for a box that is
/// beyond its shared memory.
void encode_cuda_tensor_map(Context& context, const TensorMapPlan& plan,
                            std::span<std::byte, TensorMap::size_bytes> map);

}  // namespace kjit::detail
