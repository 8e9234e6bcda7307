#pragma once

#include "compiler/artifact/convention/simt.hpp"
#include "runtime/plan/texture_plans.hpp"

namespace kjit::detail {

/// A texture or surface object. Its address is its handle.
class Sampler {
 public:
  /// A `pitch` of 0 is for rows that lie side by side.
  Sampler(const Texels& texels, std::byte* data, std::size_t pitch, const TextureOptions& options,
          bool is_linear);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  std::uint64_t handle() const { return reinterpret_cast<std::uintptr_t>(this); }
  /// Null for a small number, and for an object that has gone.
  static const Sampler* behind(std::uint64_t handle);

  /// False for a surface's access that traps.
  bool serve(simt::TexelAccess& access) const;

 private:
  using Place = std::array<std::int64_t, 3>;
  using Texel = std::array<unsigned, 4>;

  std::byte* at(const Place& place, unsigned layer) const;
  unsigned channel_at(const std::byte* bytes) const;
  /// By the address modes.
  Texel read(Place place, unsigned layer) const;
  double in_texels(const simt::TexelAccess& access, unsigned dimension) const;
  Texel interpolate(const simt::TexelAccess& access) const;
  bool move_bytes(simt::TexelAccess& access) const;

  static constexpr std::uint64_t living = 0x6b6a'6974'7465'7821;
  volatile std::uint64_t sign_ = living;
  Texels texels_;
  std::byte* data_;
  Place extents_ = {1, 1, 1};
  std::int64_t layers_ = 1;
  std::size_t pitch_;
  TextureOptions options_;
};

}  // namespace kjit::detail
