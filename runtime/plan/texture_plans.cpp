#include "runtime/plan/texture_plans.hpp"

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

bool is_integer_channel(DType type) {
  return type.kind() == DType::Kind::signed_integer || type.kind() == DType::Kind::unsigned_integer;
}

void check_texel(DType type, int channels) {
  if ((!is_integer_channel(type) && type.kind() != DType::Kind::floating) || type.size() > 4 ||
      (channels != 1 && channels != 2 && channels != 4)) {
    fail<ArgumentError>(
        "a texel has 1, 2 or 4 channels of half, float or an integer of up to 32 bits, got {} of "
        "{}",
        channels, type.name());
  }
}

/// Takes the last dimension, which holds the channels, into the elements. Strides stay in channels.
void drop_channel_axis(Walk& walk, int channels) {
  const Axis& last = axes(walk).back();
  if (walk.rank < 2 || last.extent != channels || last.stride != 1) {
    fail<ArgumentError>(
        "a texture of {0} channels needs an array with a further, contiguous dimension of {0}, got "
        "the shape {1}",
        channels, shape_of(walk).to_string());
  }
  --walk.rank;
}

void check_linear(const Texels& texels, const TextureOptions& options,
                  const LinearTextureLimits& limits) {
  if (texels.shape[0] > limits.linear_width) {
    fail<ArgumentError>("a linear texture of {} texels is beyond the limit of {}", texels.shape[0],
                        limits.linear_width);
  }
  using Address = TextureOptions::Address;
  if (options.filter != TextureOptions::Filter::point || options.normalized_coordinates ||
      options.address[0] == Address::wrap || options.address[0] == Address::mirror) {
    fail<ArgumentError>(
        "a linear texture is read by index, so it cannot filter, wrap, mirror or normalise "
        "coordinates; use a CudaArray, or a 2-D array of one row");
  }
}

std::size_t checked_pitch(const Texels& texels, const Walk& walk,
                          const LinearTextureLimits& limits) {
  if (!std::ranges::equal(texels.shape, limits.pitched_shape, std::less_equal())) {
    fail<ArgumentError>("a pitched texture of {} is beyond the limit of {}",
                        texels.shape.to_string(), limits.pitched_shape.to_string());
  }
  const std::int64_t row = texels.shape[1] * static_cast<std::int64_t>(texels.texel_bytes());
  const std::int64_t unit = limits.pitch_alignment;
  const std::int64_t pitch = texels.shape[0] == 1 ? (row + unit - 1) / unit * unit
                                                  : walk.array.axes[0].stride * walk.element_bytes;
  if (pitch < row || pitch > limits.pitch || pitch % unit != 0) {
    fail<ArgumentError>(
        "the rows of a pitched texture must be a multiple of {} bytes apart, from a row's own {} "
        "to "
        "the limit of {}, got {}; pad the rows and slice the array, or use a CudaArray",
        unit, row, limits.pitch, pitch);
  }
  return static_cast<std::size_t>(pitch);
}

}  // namespace

void check_cuda_array(const Texels& texels) {
  check_texel(texels.type, texels.channels);
  const int least = texels.is_layered ? 2 : 1;
  if (texels.shape.rank() < least || texels.shape.rank() > 3 ||
      element_count(texels.shape, texels.type.size()) == 0) {
    fail<ArgumentError>("a {}CudaArray has {} to 3 dimensions, none of them 0, got {}",
                        texels.is_layered ? "layered " : "", least, texels.shape.to_string());
  }
}

void check_texture_options(const Texels& texels, const TextureOptions& options) {
  using Address = TextureOptions::Address;
  const bool reads_floats = options.read == TextureOptions::Read::normalized_float;
  if (reads_floats && (!is_integer_channel(texels.type) || texels.type.size() > 2)) {
    fail<ArgumentError>(
        "a texture reads normalised floats only from 8- and 16-bit integers, got {}",
        texels.type.name());
  }
  if (options.filter == TextureOptions::Filter::linear && is_integer_channel(texels.type) &&
      !reads_floats) {
    fail<ArgumentError>(
        "linear filtering needs a floating result, but the texture holds {}; read it as "
        "normalized_float",
        texels.type.name());
  }
  const auto repeats = [](Address mode) {
    return mode == Address::wrap || mode == Address::mirror;
  };
  const int coordinates = texels.shape.rank() - (texels.is_layered ? 1 : 0);
  if (!options.normalized_coordinates &&
      std::any_of(options.address.begin(), options.address.begin() + coordinates, repeats)) {
    fail<ArgumentError>(
        "the address modes wrap and mirror need normalized_coordinates; CUDA would silently clamp");
  }
}

LinearTexturePlan plan_linear_texture(Walk walk, DType type, int channels,
                                      const TextureOptions& options,
                                      const LinearTextureLimits& limits) {
  if (const Layout layout = layout_of(walk);
      layout != Layout::contiguous && layout != Layout::strided)
    fail<ArgumentError>("a texture needs a contiguous or strided array; clone it first");
  check_whole_strides(walk, "a texture");
  const bool is_vector =
      type.has_components() && type.rows() == 0 && (channels == 1 || channels == type.columns());
  Texels texels{is_vector ? type.component() : type, is_vector ? type.columns() : channels, {}};
  check_texel(texels.type, texels.channels);
  const int step = is_vector ? 1 : channels;
  if (step > 1) drop_channel_axis(walk, channels);
  texels.shape = shape_of(walk);
  if (walk.rank > 2 || is_empty(walk)) {
    fail<ArgumentError>(
        "a texture over an Array has 1 or 2 dimensions, none of them 0, got {}; use a CudaArray "
        "for 3",
        texels.shape.to_string());
  }
  if (const Axis& last = axes(walk).back(); last.stride != step && last.extent != 1)
    fail<ArgumentError>(
        "the texels in a row of a texture must be contiguous; clone the array first");
  if (const auto past = reinterpret_cast<std::intptr_t>(walk.array.data) % limits.alignment;
      past != 0) {
    fail<ArgumentError>(
        "a texture's array must start at a multiple of {} bytes, but starts {} bytes past one",
        limits.alignment, past);
  }
  if (walk.rank == 1) check_linear(texels, options, limits);
  check_texture_options(texels, options);
  return {texels, walk.array.data, walk.rank == 2 ? checked_pitch(texels, walk, limits) : 0};
}

}  // namespace kjit::detail
