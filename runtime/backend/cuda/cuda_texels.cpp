#include "runtime/backend/cuda/cuda_texels.hpp"

#include <algorithm>
#include <list>

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

CUarray_format format_of(DType type) {
  if (type.kind() == DType::Kind::floating)
    return type.size() == 2 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
  const bool is_signed = type.kind() == DType::Kind::signed_integer;
  if (type.size() == 1) return is_signed ? CU_AD_FORMAT_SIGNED_INT8 : CU_AD_FORMAT_UNSIGNED_INT8;
  if (type.size() == 2) return is_signed ? CU_AD_FORMAT_SIGNED_INT16 : CU_AD_FORMAT_UNSIGNED_INT16;
  return is_signed ? CU_AD_FORMAT_SIGNED_INT32 : CU_AD_FORMAT_UNSIGNED_INT32;
}

Shape largest_shape(const Context& context, int rank) {
  const auto limit = [&](CUdevice_attribute name) { return context.attribute(name); };
  if (rank == 1) return limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH);
  if (rank == 2)
    return {limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT),
            limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH)};
  return {limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH),
          limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT),
          limit(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH)};
}

class CudaTexels : public TexelStorage {
 public:
  CudaTexels(Context& context, DType type, const Shape& shape, int channels)
      : array_(context), texel_bytes_(type.size() * static_cast<std::size_t>(channels)) {
    const Shape largest = largest_shape(context, shape.rank());
    if (!std::ranges::equal(shape, largest, std::less_equal()))
      fail<ArgumentError>("a CudaArray of {} is beyond the limit of {}", shape.to_string(),
                          largest.to_string());
    const auto from_last = [&](int back) {
      return back < shape.rank() ? static_cast<std::size_t>(shape[shape.rank() - 1 - back]) : 0;
    };
    outline_ = {from_last(0),
                from_last(1),
                from_last(2),
                format_of(type),
                static_cast<unsigned>(channels),
                CUDA_ARRAY3D_SURFACE_LDST};
    const RelaxedScope scope(context);
    KJIT_CUDA(cuArray3DCreate, array_.out(), &outline_);
  }

  std::uint64_t add_texture(const TextureOptions& options) override {
    CUDA_TEXTURE_DESC texture{};
    for (std::size_t d = 0; d < options.address.size(); ++d)
      texture.addressMode[d] = static_cast<CUaddress_mode>(options.address[d]);
    texture.filterMode = static_cast<CUfilter_mode>(options.filter);
    if (options.read == TextureOptions::Read::element) texture.flags |= CU_TRSF_READ_AS_INTEGER;
    if (options.normalized_coordinates) texture.flags |= CU_TRSF_NORMALIZED_COORDINATES;
    const CUDA_RESOURCE_DESC over = resource();
    const RelaxedScope scope(array_.context());
    KJIT_CUDA(cuTexObjectCreate, textures_.emplace_back(array_.context()).out(), &over, &texture,
              nullptr);
    return textures_.back().get();
  }

  std::uint64_t add_surface() override {
    const CUDA_RESOURCE_DESC over = resource();
    const RelaxedScope scope(array_.context());
    KJIT_CUDA(cuSurfObjectCreate, surfaces_.emplace_back(array_.context()).out(), &over);
    return surfaces_.back().get();
  }

  void copy(void* linear, bool into_texels, Queue& queue) override {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = into_texels ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_ARRAY;
    copy.dstMemoryType = into_texels ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE;
    (into_texels ? copy.srcDevice : copy.dstDevice) = address(linear);
    (into_texels ? copy.dstArray : copy.srcArray) = array_.get();
    copy.srcPitch = copy.dstPitch = copy.WidthInBytes = outline_.Width * texel_bytes_;
    copy.srcHeight = copy.dstHeight = copy.Height = std::max<std::size_t>(outline_.Height, 1);
    copy.Depth = std::max<std::size_t>(outline_.Depth, 1);
    const ContextScope scope(array_.context());
    KJIT_CUDA(cuMemcpy3DAsync, &copy, static_cast<CUstream>(queue.native_handle()));
  }

 private:
  CUDA_RESOURCE_DESC resource() const {
    CUDA_RESOURCE_DESC over{};
    over.resType = CU_RESOURCE_TYPE_ARRAY;
    over.res.array.hArray = array_.get();
    return over;
  }

  Owned<CUarray, &Driver::cuArrayDestroy> array_;
  std::list<Owned<CUtexObject, &Driver::cuTexObjectDestroy>> textures_;
  std::list<Owned<CUsurfObject, &Driver::cuSurfObjectDestroy>> surfaces_;
  CUDA_ARRAY3D_DESCRIPTOR outline_{};
  std::size_t texel_bytes_;
};

}  // namespace

std::unique_ptr<TexelStorage> make_cuda_texels(Context& context, DType type, const Shape& shape,
                                               int channels) {
  return std::make_unique<CudaTexels>(context, type, shape, channels);
}

}  // namespace kjit::detail
