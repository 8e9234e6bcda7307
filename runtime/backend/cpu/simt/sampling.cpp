#include "runtime/backend/cpu/simt/sampling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "kjit/half.hpp"

namespace kjit::detail {
namespace {

using Address = TextureOptions::Address;
using simt::TexelAccess;

/// A GPU interpolates with weights of 8 bits.
constexpr int weight_bits = 8;
constexpr int weight_steps = 1 << weight_bits;

/// -1 for the border.
std::int64_t addressed(std::int64_t index, std::int64_t extent, Address mode) {
  if (index >= 0 && index < extent) return index;
  if (mode == Address::border) return -1;
  if (mode == Address::clamp) return std::clamp<std::int64_t>(index, 0, extent - 1);
  const std::int64_t period = mode == Address::wrap ? extent : 2 * extent;
  index = ((index % period) + period) % period;
  return index < extent ? index : period - 1 - index;
}

}  // namespace

Sampler::Sampler(const Texels& texels, std::byte* data, std::size_t pitch,
                 const TextureOptions& options, bool is_linear)
    : texels_(texels), data_(data), pitch_(pitch), options_(options) {
  const int rank = texels.shape.rank();
  if (texels.is_layered) layers_ = texels.shape[0];
  const auto used = static_cast<std::size_t>(rank - (texels.is_layered ? 1 : 0));
  for (std::size_t d = 0; d < used; ++d)
    extents_.at(d) = texels.shape[rank - 1 - static_cast<int>(d)];
  const std::ptrdiff_t addressed_axes =
      texels.is_layered || is_linear ? static_cast<std::ptrdiff_t>(used) : std::max(rank, 2);
  std::fill(options_.address.begin() + addressed_axes, options_.address.end(), Address::clamp);
  if (is_linear) options_.address[0] = Address::border;
  if (pitch == 0) pitch_ = static_cast<std::size_t>(extents_[0]) * texels.texel_bytes();
}

Sampler::~Sampler() { sign_ = 0; }

const Sampler* Sampler::behind(std::uint64_t handle) {
  const auto* sampler = reinterpret_cast<const Sampler*>(handle);
  return handle >> 16 != 0 && handle >> 48 == 0 && handle % alignof(Sampler) == 0 &&
                 sampler->sign_ == living
             ? sampler
             : nullptr;
}

std::byte* Sampler::at(const Place& place, unsigned layer) const {
  const std::int64_t row =
      (((std::min<std::int64_t>(layer, layers_ - 1) * extents_[2]) + place[2]) * extents_[1]) +
      place[1];
  return data_ + (static_cast<std::size_t>(row) * pitch_) +
         (static_cast<std::size_t>(place[0]) * texels_.texel_bytes());
}

unsigned Sampler::channel_at(const std::byte* bytes) const {
  const DType type = texels_.type;
  unsigned bits = 0;
  std::memcpy(&bits, bytes, type.size());
  if (type.size() == 4) return bits;
  if (type.kind() == DType::Kind::floating)
    return std::bit_cast<unsigned>(
        static_cast<float>(std::bit_cast<half>(static_cast<std::uint16_t>(bits))));
  const bool is_signed = type.kind() == DType::Kind::signed_integer;
  const auto spare = static_cast<unsigned>(32 - (8 * type.size()));
  const int value = is_signed ? static_cast<int>(bits << spare) >> spare : static_cast<int>(bits);
  if (options_.read == TextureOptions::Read::element) return static_cast<unsigned>(value);
  const auto largest = static_cast<float>(~0U >> spare >> (is_signed ? 1 : 0));
  return std::bit_cast<unsigned>(std::max(static_cast<float>(value) / largest, -1.0F));
}

Sampler::Texel Sampler::read(Place place, unsigned layer) const {
  Texel texel{};
  for (std::size_t d = 0; d < place.size(); ++d) {
    place[d] = addressed(place[d], extents_[d], options_.address[d]);
    if (place[d] < 0) return texel;
  }
  for (std::size_t c = 0; c < static_cast<std::size_t>(texels_.channels); ++c)
    texel[c] = channel_at(at(place, layer) + (c * texels_.type.size()));
  return texel;
}

double Sampler::in_texels(const TexelAccess& access, unsigned dimension) const {
  const double given = std::bit_cast<float>(access.coordinates[dimension]);
  const double scale =
      options_.normalized_coordinates ? static_cast<double>(extents_[dimension]) : 1;
  return std::isnan(given) ? 0 : std::clamp(given * scale, -0x1p40, 0x1p40);
}

Sampler::Texel Sampler::interpolate(const TexelAccess& access) const {
  Place first{};
  std::array<int, 3> fractions{};
  // A GPU takes a line for a plane of one row, which blends with its border.
  const unsigned rank = std::max(access.rank, texels_.is_layered ? 1U : 2U);
  for (unsigned d = 0; d < rank; ++d) {
    double steps = std::floor(((in_texels(access, d) - 0.5) * weight_steps) + 0.5);
    if (options_.address[d] == Address::clamp && access.kind != TexelAccess::Kind::gather)
      steps = std::clamp(steps, 0.0, static_cast<double>((extents_[d] - 1) * weight_steps));
    first[d] = static_cast<std::int64_t>(steps) >> weight_bits;
    fractions[d] = static_cast<int>(static_cast<std::int64_t>(steps) & (weight_steps - 1));
  }
  Texel result{};
  if (access.kind == TexelAccess::Kind::gather) {
    constexpr std::array<Place, 4> corners = {{{0, 1}, {1, 1}, {1, 0}, {0, 0}}};
    for (std::size_t i = 0; i < corners.size(); ++i)
      result[i] =
          read({first[0] + corners[i][0], first[1] + corners[i][1]}, access.layer)[access.detail];
    return result;
  }
  std::array<double, 4> sums{};
  for (unsigned corner = 0; corner < 1U << rank; ++corner) {
    Place place = first;
    int weight = weight_steps;
    // An H100 splits the weight in this order, and rounds each part.
    for (const unsigned d : {2U, 0U, 1U}) {
      const int upper =
          ((weight * fractions[d]) + (weight_steps / 2) - (d == 1 && corner % 2 == 0 ? 1 : 0)) >>
          weight_bits;
      place[d] += corner >> d & 1;
      weight = (corner >> d & 1) != 0 ? upper : weight - upper;
    }
    if (weight == 0) continue;
    const Texel texel = read(place, access.layer);
    for (std::size_t c = 0; c < sums.size(); ++c)
      sums[c] += weight / double{weight_steps} * std::bit_cast<float>(texel[c]);
  }
  std::ranges::transform(sums, result.begin(), [](double sum) {
    return std::bit_cast<unsigned>(static_cast<float>(sum));
  });
  return result;
}

/// Along a row, a surface counts bytes.
bool Sampler::move_bytes(TexelAccess& access) const {
  Place place{};
  bool is_inside = access.layer < layers_;
  for (unsigned d = 0; d < access.rank; ++d) {
    const std::int64_t last =
        d > 0 ? extents_[d] - 1
              : (extents_[0] * static_cast<std::int64_t>(texels_.texel_bytes())) - access.detail;
    if (last < 0) return access.edge == TexelAccess::Edge::zero;
    const std::int64_t given = static_cast<int>(access.coordinates[d]);
    place[d] = std::clamp<std::int64_t>(given, 0, last);
    is_inside &= place[d] == given;
  }
  if (!is_inside && access.edge != TexelAccess::Edge::clamp)
    return access.edge == TexelAccess::Edge::zero;
  std::byte* bytes = at({0, place[1], place[2]}, access.layer) + place[0];
  access.kind == TexelAccess::Kind::load ? std::memcpy(access.values, bytes, access.detail)
                                         : std::memcpy(bytes, access.values, access.detail);
  return true;
}

bool Sampler::serve(TexelAccess& access) const {
  using Kind = TexelAccess::Kind;
  if (access.kind == Kind::load || access.kind == Kind::store) return move_bytes(access);
  Texel texel{};
  if (access.kind == Kind::size) {
    texel[0] = static_cast<unsigned>(extents_[access.detail]);
  } else if (access.kind == Kind::gather ||
             (access.kind == Kind::sample && options_.filter == TextureOptions::Filter::linear)) {
    texel = interpolate(access);
  } else {
    Place place{};
    for (unsigned d = 0; d < access.rank; ++d) {
      place[d] = access.kind == Kind::fetch
                     ? static_cast<int>(access.coordinates[d])
                     : static_cast<std::int64_t>(std::floor(in_texels(access, d)));
    }
    texel = read(place, access.layer);
  }
  std::ranges::copy(texel, access.values);
  return true;
}

}  // namespace kjit::detail
