#include "kjit/texture.hpp"

#include <algorithm>

#include "runtime/array/copy.hpp"
#include "runtime/array/cuda_array_state.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit {
namespace {

using detail::CudaArrayState;
using detail::Elements;
using detail::state_of;

bool is_integer(DType type) {
  return type.kind() == DType::Kind::signed_integer || type.kind() == DType::Kind::unsigned_integer;
}

void check_options(const CudaArrayState& array, const TextureOptions& options) {
  using Address = TextureOptions::Address;
  const bool reads_floats = options.read == TextureOptions::Read::normalized_float;
  if (reads_floats && (!is_integer(array.dtype) || array.dtype.size() > 2)) {
    fail<ArgumentError>(
        "a texture reads normalised floats only from 8- and 16-bit integers, got {}",
        array.dtype.name());
  }
  if (options.filter == TextureOptions::Filter::linear && is_integer(array.dtype) &&
      !reads_floats) {
    fail<ArgumentError>(
        "linear filtering needs a floating result, but the texture holds {}; read it as "
        "normalized_float",
        array.dtype.name());
  }
  const auto repeats = [](Address mode) {
    return mode == Address::wrap || mode == Address::mirror;
  };
  if (!options.normalized_coordinates &&
      std::any_of(options.address.begin(), options.address.begin() + array.shape.rank(), repeats)) {
    fail<ArgumentError>(
        "the address modes wrap and mirror need normalized_coordinates; CUDA would silently clamp");
  }
}

std::uint64_t object_for(const CudaArray& handle, const std::optional<TextureOptions>& options) {
  CudaArrayState& array = state_of(handle);
  if (options) check_options(array, *options);
  const std::lock_guard lock(array.mutex);
  if (!array.objects.contains(options))
    array.objects.emplace(
        options, options ? array.storage->add_texture(*options) : array.storage->add_surface());
  return array.objects[options];
}

/// The driver copies only contiguous memory of the same device, so anything else is staged.
void copy_texels(const CudaArrayState& array, const Elements& other, bool into_texels) {
  Shape shape = array.shape;
  if (array.channels > 1) shape.push_back(array.channels);
  if (other.dtype != array.dtype || other.shape != shape) {
    fail<ArgumentError>("this CudaArray copies to and from an Array<{}> of shape {}, got {}",
                        array.dtype.name(), shape.to_string(), other.describe());
  }
  detail::StreamState& stream = state_of(detail::this_stream(array.memory->device()));
  const bool is_direct = other.device == &stream.device() && other.layout == Layout::contiguous;
  const Elements linear =
      is_direct ? other
                : elements_over(allocate(stream, other.bytes(), detail::Purpose::internal),
                                other.dtype, shape, false);
  if (into_texels && !is_direct) copy_elements(linear, other, stream);
  const std::array needs = {detail::Need{array.memory.get(), into_texels},
                            linear.need(!into_texels)};
  stream.submit(needs, [&](detail::Queue& queue, detail::Capture*) {
    array.storage->copy(linear.data(), into_texels, queue);
  });
  if (!into_texels && !is_direct) copy_elements(other, linear, stream);
}

}  // namespace

CudaArray::CudaArray(DType type, const Shape& shape, int channels, Device device)
    : state_(std::make_shared<CudaArrayState>()) {
  if ((!is_integer(type) && type.kind() != DType::Kind::floating) || type.size() > 4 ||
      (channels != 1 && channels != 2 && channels != 4)) {
    fail<ArgumentError>(
        "a texel has 1, 2 or 4 channels of half, float or an integer of up to 32 bits, got {} of "
        "{}",
        channels, type.name());
  }
  if (shape.rank() > 3 || detail::element_count(shape, type.size()) == 0)
    fail<ArgumentError>("a CudaArray has 1 to 3 dimensions, none of them 0, got {}",
                        shape.to_string());
  const std::shared_ptr<detail::TexelStorage> storage =
      state_of(device).backend().create_texels(type, shape, channels);
  state_->dtype = type;
  state_->shape = shape;
  state_->channels = channels;
  state_->storage = storage.get();
  state_->memory = std::make_shared<detail::Allocation>(
      state_of(device), detail::Allocation::Kind::foreign, nullptr, 0, [storage] {});
}

DType CudaArray::dtype() const { return state_of(*this).dtype; }
const Shape& CudaArray::shape() const { return state_of(*this).shape; }
int CudaArray::channels() const { return state_of(*this).channels; }
Device CudaArray::device() const { return state_of(*this).memory->device().handle(); }

void CudaArray::copy_from(const AnyArray& source) const {
  copy_texels(state_of(*this), state_of(source), true);
}
void CudaArray::copy_to(const AnyArray& destination) const {
  copy_texels(state_of(*this), detail::writable_state_of(destination, "copy_to"), false);
}

Texture::Texture(const CudaArray& over, const TextureOptions& options)
    : ArrayObject{over, object_for(over, options), false} {}
Surface::Surface(const CudaArray& over) : ArrayObject{over, object_for(over, std::nullopt), true} {}

}  // namespace kjit
