#include "kjit/texture.hpp"

#include "runtime/array/copy.hpp"
#include "runtime/array/cuda_array_state.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"
#include "runtime/stream/release.hpp"

namespace kjit {
namespace {

using detail::CudaArrayState;
using detail::Elements;
using detail::state_of;

std::unique_ptr<detail::TexelStorage> create_texels(const detail::Texels& texels,
                                                    detail::DeviceState& device) {
  detail::poll_releases();
  device.idle_releases().make_room();
  try {
    return device.backend().create_texels(texels);
  } catch (const OutOfMemoryError&) {
    give_back_unused(device);
  }
  return device.backend().create_texels(texels);
}

std::shared_ptr<CudaArrayState> make_cuda_array(const detail::Texels& texels, Device device) {
  check_cuda_array(texels);
  const std::shared_ptr<detail::TexelStorage> storage = create_texels(texels, state_of(device));
  auto array = std::make_shared<CudaArrayState>();
  array->texels = texels;
  array->storage = storage.get();
  const auto count = static_cast<std::size_t>(detail::element_count(texels.shape, 1));
  array->memory =
      std::make_shared<detail::Allocation>(state_of(device), detail::Allocation::Kind::object,
                                           nullptr, count * texels.texel_bytes(), [storage] {});
  return array;
}

std::uint64_t object_for(const CudaArray& handle, const std::optional<TextureOptions>& options) {
  CudaArrayState& array = state_of(handle);
  if (options) check_texture_options(array.texels, *options);
  const std::lock_guard lock(array.mutex);
  if (!array.objects.contains(options))
    array.objects.emplace(
        options, options ? array.storage->add_texture(*options) : array.storage->add_surface());
  return array.objects[options];
}

/// The driver copies only contiguous memory of the same device, so anything else is staged.
void copy_texels(const CudaArrayState& array, const Elements& other, bool into_texels) {
  const detail::Texels& texels = array.texels;
  Shape shape = texels.shape;
  if (texels.channels > 1) shape.push_back(texels.channels);
  if (other.dtype != texels.type || other.shape != shape) {
    fail<ArgumentError>("this CudaArray copies to and from an Array<{}> of shape {}, got {}",
                        texels.type.name(), shape.to_string(), other.describe());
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
  if (!into_texels && ends_in_call(other, stream)) detail::throw_failure_in({&other});
}

}  // namespace

CudaArray::CudaArray(DType type, const Shape& shape, int channels, Device device)
    : state_(make_cuda_array({type, channels, shape}, device)) {}

CudaArray CudaArray::layered(DType type, const Shape& shape, int channels, Device device) {
  CudaArray array;
  array.state_ = make_cuda_array({type, channels, shape, true}, device);
  return array;
}

bool CudaArray::is_layered() const { return state_of(*this).texels.is_layered; }
DType CudaArray::dtype() const { return state_of(*this).texels.type; }
const Shape& CudaArray::shape() const { return state_of(*this).texels.shape; }
int CudaArray::channels() const { return state_of(*this).texels.channels; }
Device CudaArray::device() const { return state_of(*this).memory->device().handle(); }

void CudaArray::copy_from(const AnyArray& source) const {
  detail::perform_or_run(detail::Operation::Kind::escape, "a copy to a CudaArray", {&source}, {},
                         [texels = *this, source] {
                           copy_texels(state_of(texels), state_of(source), true);
                           return AnyArray();
                         });
}
void CudaArray::copy_to(const AnyArray& destination) const {
  detail::perform_or_run(detail::Operation::Kind::fill, "a copy from a CudaArray", {},
                         {&destination}, [texels = *this, destination] {
                           copy_texels(state_of(texels),
                                       detail::writable_state_of(destination, "copy_to"), false);
                           return AnyArray();
                         });
}

Texture::Texture(const CudaArray& over, const TextureOptions& options)
    : ArrayObject{over, object_for(over, options), false} {}

Texture::Texture(const AnyArray& over, const TextureOptions& options, int channels) {
  const Elements& elements = state_of(over);
  detail::DeviceBackend& backend = elements.device->backend();
  const std::shared_ptr<detail::LinearTexture> object =
      backend.create_texture(plan_linear_texture(elements.walk, elements.dtype, channels, options,
                                                 backend.linear_texture_limits()),
                             options);
  handle = object->handle();
  linear = over;
  owner = std::make_shared<detail::Allocation>(*elements.device, detail::Allocation::Kind::foreign,
                                               nullptr, 0, [object] {});
}

Surface::Surface(const CudaArray& over) : ArrayObject{over, object_for(over, std::nullopt), true} {}

}  // namespace kjit
