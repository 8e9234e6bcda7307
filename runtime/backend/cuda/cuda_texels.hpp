#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"

namespace kjit::detail {

/// Throws ArgumentError for a shape beyond the GPU's limits.
std::unique_ptr<TexelStorage> make_cuda_texels(Context& context, DType type, const Shape& shape,
                                               int channels);

}  // namespace kjit::detail
