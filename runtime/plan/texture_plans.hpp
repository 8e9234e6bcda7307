#pragma once

// The rules of CUDA arrays and textures. These throw ArgumentError, stating the rule.

#include "kjit/texture.hpp"
#include "runtime/plan/walk.hpp"

namespace kjit::detail {

/// The texels of a CUDA array, or of ordinary memory.
struct Texels {
  /// Of one channel.
  DType type;
  int channels = 1;
  Shape shape;
  bool is_layered = false;

  std::size_t texel_bytes() const { return type.size() * static_cast<std::size_t>(channels); }
};

/// Checks all but the GPU's limits.
void check_cuda_array(const Texels& texels);

void check_texture_options(const Texels& texels, const TextureOptions& options);

/// What a GPU asks of a texture over ordinary memory. Alignments and pitches are in bytes.
struct LinearTextureLimits {
  std::int64_t alignment;
  std::int64_t linear_width;
  std::int64_t pitch_alignment;
  std::int64_t pitch;
  Shape pitched_shape;
};

/// A linear texture, of rank 1, or a pitched one, of rank 2.
struct LinearTexturePlan {
  Texels texels;
  void* data = nullptr;
  /// The bytes from one row to the next.
  std::size_t pitch = 0;
};

LinearTexturePlan plan_linear_texture(Walk walk, DType type, int channels,
                                      const TextureOptions& options,
                                      const LinearTextureLimits& limits);

}  // namespace kjit::detail
