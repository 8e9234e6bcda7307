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

/// The largest shapes of a CUDA array: for any use, and for a surface.
struct Largest {
  Shape texture;
  Shape surface;
};

Largest largest_shapes(const Context& context, const Texels& texels) {
#define KJIT_LIMIT(name) context.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_##name)
  const int rank = texels.shape.rank();
  if (texels.is_layered && rank == 2) {
    return {{KJIT_LIMIT(TEXTURE1D_LAYERED_LAYERS), KJIT_LIMIT(TEXTURE1D_LAYERED_WIDTH)},
            {KJIT_LIMIT(SURFACE1D_LAYERED_LAYERS), KJIT_LIMIT(SURFACE1D_LAYERED_WIDTH)}};
  }
  if (texels.is_layered) {
    return {{KJIT_LIMIT(TEXTURE2D_LAYERED_LAYERS), KJIT_LIMIT(TEXTURE2D_LAYERED_HEIGHT),
             KJIT_LIMIT(TEXTURE2D_LAYERED_WIDTH)},
            {KJIT_LIMIT(SURFACE2D_LAYERED_LAYERS), KJIT_LIMIT(SURFACE2D_LAYERED_HEIGHT),
             KJIT_LIMIT(SURFACE2D_LAYERED_WIDTH)}};
  }
  if (rank == 1) return {KJIT_LIMIT(TEXTURE1D_WIDTH), KJIT_LIMIT(SURFACE1D_WIDTH)};
  if (rank == 2) {
    return {{KJIT_LIMIT(TEXTURE2D_HEIGHT), KJIT_LIMIT(TEXTURE2D_WIDTH)},
            {KJIT_LIMIT(SURFACE2D_HEIGHT), KJIT_LIMIT(SURFACE2D_WIDTH)}};
  }
  return {{KJIT_LIMIT(TEXTURE3D_DEPTH), KJIT_LIMIT(TEXTURE3D_HEIGHT), KJIT_LIMIT(TEXTURE3D_WIDTH)},
          {KJIT_LIMIT(SURFACE3D_DEPTH), KJIT_LIMIT(SURFACE3D_HEIGHT), KJIT_LIMIT(SURFACE3D_WIDTH)}};
#undef KJIT_LIMIT
}

bool fits_in(const Shape& shape, const Shape& largest) {
  return std::ranges::equal(shape, largest, std::less_equal());
}

using OwnedTexture = Owned<CUtexObject, &Driver::cuTexObjectDestroy>;

void create(OwnedTexture& object, const CUDA_RESOURCE_DESC& over, const TextureOptions& options) {
  CUDA_TEXTURE_DESC texture{};
  for (std::size_t d = 0; d < options.address.size(); ++d)
    texture.addressMode[d] = static_cast<CUaddress_mode>(options.address[d]);
  texture.filterMode = static_cast<CUfilter_mode>(options.filter);
  if (options.read == TextureOptions::Read::element) texture.flags |= CU_TRSF_READ_AS_INTEGER;
  if (options.normalized_coordinates) texture.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  const RelaxedScope scope(object.context());
  KJIT_CUDA(cuTexObjectCreate, object.out(), &over, &texture, nullptr);
}

class CudaLinearTexture : public LinearTexture {
 public:
  CudaLinearTexture(Context& context, const LinearTexturePlan& plan, const TextureOptions& options)
      : object_(context) {
    const Texels& texels = plan.texels;
    const auto channels = static_cast<unsigned>(texels.channels);
    const auto extent = [&](int d) { return static_cast<std::size_t>(texels.shape[d]); };
    CUDA_RESOURCE_DESC over{};
    if (texels.shape.rank() == 1) {
      over.resType = CU_RESOURCE_TYPE_LINEAR;
      over.res.linear = {address(plan.data), format_of(texels.type), channels,
                         extent(0) * texels.texel_bytes()};
    } else {
      over.resType = CU_RESOURCE_TYPE_PITCH2D;
      over.res.pitch2D = {
          address(plan.data), format_of(texels.type), channels, extent(1), extent(0), plan.pitch};
    }
    create(object_, over, options);
  }

  std::uint64_t handle() override { return object_.get(); }

 private:
  OwnedTexture object_;
};

class CudaTexels : public TexelStorage {
 public:
  CudaTexels(Context& context, const Texels& texels)
      : array_(context), texels_(texels), largest_(largest_shapes(context, texels)) {
    const Shape& shape = texels.shape;
    if (!fits_in(shape, largest_.texture))
      fail<ArgumentError>("a CudaArray of {} is beyond the limit of {}", shape.to_string(),
                          largest_.texture.to_string());
    const auto from_last = [&](int back) {
      return back < shape.rank() ? static_cast<std::size_t>(shape[shape.rank() - 1 - back]) : 0;
    };
    outline_ = {from_last(0),
                from_last(1),
                from_last(2),
                format_of(texels.type),
                static_cast<unsigned>(texels.channels),
                0};
    // Layers are counted by the depth, even where there is no height.
    if (texels.is_layered && shape.rank() == 2) std::swap(outline_.Height, outline_.Depth);
    if (texels.is_layered) outline_.Flags |= CUDA_ARRAY3D_LAYERED;
    if (fits_in(shape, largest_.surface)) outline_.Flags |= CUDA_ARRAY3D_SURFACE_LDST;
    const RelaxedScope scope(context);
    KJIT_CUDA(cuArray3DCreate, array_.out(), &outline_);
  }

  std::uint64_t add_texture(const TextureOptions& options) override {
    create(textures_.emplace_back(array_.context()), resource(), options);
    return textures_.back().get();
  }

  std::uint64_t add_surface() override {
    if (!fits_in(texels_.shape, largest_.surface))
      fail<ArgumentError>("a surface of {} is beyond the limit of {}", texels_.shape.to_string(),
                          largest_.surface.to_string());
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
    copy.srcPitch = copy.dstPitch = copy.WidthInBytes = outline_.Width * texels_.texel_bytes();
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
  std::list<OwnedTexture> textures_;
  std::list<Owned<CUsurfObject, &Driver::cuSurfObjectDestroy>> surfaces_;
  CUDA_ARRAY3D_DESCRIPTOR outline_{};
  Texels texels_;
  Largest largest_;
};

}  // namespace

std::unique_ptr<TexelStorage> make_cuda_texels(Context& context, const Texels& texels) {
  return std::make_unique<CudaTexels>(context, texels);
}

LinearTextureLimits cuda_linear_texture_limits(const Context& context) {
  return {context.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT),
          context.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH),
          context.attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT),
          context.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH),
          {context.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT),
           context.attribute(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)}};
}

std::unique_ptr<LinearTexture> make_cuda_texture(Context& context, const LinearTexturePlan& plan,
                                                 const TextureOptions& options) {
  return std::make_unique<CudaLinearTexture>(context, plan, options);
}

}  // namespace kjit::detail
