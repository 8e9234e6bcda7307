#include "runtime/backend/cpu/cpu_texels.hpp"

#include <algorithm>
#include <list>

#include "runtime/backend/cpu/simt/mapping.hpp"
#include "runtime/backend/cpu/simt/sampling.hpp"
#include "support/fail.hpp"

namespace kjit::detail {
namespace {

void check_within(const Texels& texels, bool is_surface) {
  const int rank = texels.shape.rank();
  const std::int64_t width = is_surface && rank == 1 ? 32768 : 131072;
  const Shape largest = texels.is_layered
                            ? (rank == 2 ? Shape{2048, 32768} : Shape{2048, 32768, 32768})
                        : rank == 1 ? Shape{width}
                        : rank == 2 ? Shape{65536, width}
                                    : Shape{16384, 16384, 16384};
  if (!std::ranges::equal(texels.shape, largest, std::less_equal())) {
    fail<ArgumentError>("a {} of {} is beyond the limit of {}",
                        is_surface ? "surface" : "CudaArray", texels.shape.to_string(),
                        largest.to_string());
  }
}

class CpuTexels : public TexelStorage {
 public:
  explicit CpuTexels(const Texels& texels)
      : texels_(texels),
        bytes_(static_cast<std::size_t>(element_count(texels.shape, 1)) * texels.texel_bytes()),
        memory_(bytes_, "a CudaArray") {}

  std::uint64_t add_texture(const TextureOptions& options) override {
    return objects_.emplace_back(texels_, memory_.data(), 0, options, false).handle();
  }

  std::uint64_t add_surface() override {
    check_within(texels_, true);
    return add_texture({});
  }

  void copy(void* linear, bool into_texels, Queue& queue) override {
    void* const own = memory_.data();
    queue.transfer({.destination = into_texels ? own : linear,
                    .source = into_texels ? linear : own,
                    .bytes = bytes_});
  }

 private:
  Texels texels_;
  std::size_t bytes_;
  Mapping memory_;
  std::list<Sampler> objects_;
};

struct CpuLinearTexture : LinearTexture {
  CpuLinearTexture(const LinearTexturePlan& plan, const TextureOptions& options)
      : sampler(plan.texels, static_cast<std::byte*>(plan.data), plan.pitch, options,
                plan.texels.shape.rank() == 1) {}
  std::uint64_t handle() override { return sampler.handle(); }

  Sampler sampler;
};

}  // namespace

std::unique_ptr<TexelStorage> make_cpu_texels(const Texels& texels) {
  check_within(texels, false);
  return std::make_unique<CpuTexels>(texels);
}

/// A GPU aligns its arrays, and so its textures, to more than the CPU does.
LinearTextureLimits cpu_linear_texture_limits() {
  return {allocation_alignment, std::int64_t{1} << 28, 32, 2097120, {65000, 131072}};
}

std::unique_ptr<LinearTexture> make_cpu_texture(const LinearTexturePlan& plan,
                                                const TextureOptions& options) {
  return std::make_unique<CpuLinearTexture>(plan, options);
}

}  // namespace kjit::detail
