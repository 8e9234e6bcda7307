#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"

namespace kjit::detail {

/// Throws ArgumentError for a shape beyond the GPU's limits.
std::unique_ptr<TexelStorage> make_cuda_texels(Context& context, const Texels& texels);

LinearTextureLimits cuda_linear_texture_limits(const Context& context);

std::unique_ptr<LinearTexture> make_cuda_texture(Context& context, const LinearTexturePlan& plan,
                                                 const TextureOptions& options);

}  // namespace kjit::detail
