#pragma once

// CUDA arrays and textures in the host's memory, with an H100's limits.

#include "runtime/backend/backend.hpp"

namespace kjit::detail {

std::unique_ptr<TexelStorage> make_cpu_texels(const Texels& texels);
LinearTextureLimits cpu_linear_texture_limits();
std::unique_ptr<LinearTexture> make_cpu_texture(const LinearTexturePlan& plan,
                                                const TextureOptions& options);

}  // namespace kjit::detail
