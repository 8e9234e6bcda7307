#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "kjit/any_array.hpp"

namespace kjit {

/// A CUDA array: memory of rank 1 to 3, laid out for textures and surfaces. It is a shared
/// handle, ordered and kept alive as an Array is.
class KJIT_API CudaArray {
 public:
  /// An empty handle, which refers to no array.
  CudaArray() = default;

  /// `shape` ends with the width. Each texel has 1, 2 or 4 channels of an integer type of up to 32
  /// bits, half or float. Throws ArgumentError otherwise or beyond the device's limits.
  CudaArray(DType type, const Shape& shape, int channels = 1, Device device = current_device());

  /// A stack of 1-D or 2-D images, for `tex1DLayered` and `tex2DLayered`. `shape` starts with the
  /// number of layers. Throws as the constructor does.
  static CudaArray layered(DType type, const Shape& shape, int channels = 1,
                           Device device = current_device());

  /// Whether its first dimension counts layers.
  bool is_layered() const;
  /// The type of one channel.
  DType dtype() const;
  /// The extents, in texels.
  const Shape& shape() const;
  /// The channels in each texel.
  int channels() const;
  /// The device that holds it.
  Device device() const;

  /// Copies from an array of any layout and place, on the current stream of this one's device. It
  /// waits when `kjit::copy` would. Throws ArgumentError unless the source has this type and shape,
  /// and with several channels, one more dimension for them.
  void copy_from(const AnyArray& source) const;
  /// The same in the other direction. The destination must be writable.
  void copy_to(const AnyArray& destination) const;

 private:
  friend detail::Access;
  std::shared_ptr<detail::CudaArrayState> state_;
};

/// How a Texture samples its array.
struct TextureOptions {
  /// What a coordinate outside the array reads. `wrap` and `mirror` need normalised coordinates,
  /// and `border` gives zeros.
  enum class Address : std::uint8_t { wrap, clamp, mirror, border };
  /// The nearest texel, or interpolation. `linear` needs a floating-point result.
  enum class Filter : std::uint8_t { point, linear };
  /// `normalized_float` maps 8- and 16-bit integers to [0, 1] or [-1, 1].
  enum class Read : std::uint8_t { element, normalized_float };

  /// The address mode for x, y and z.
  std::array<Address, 3> address = {Address::clamp, Address::clamp, Address::clamp};
  /// How to sample between texels.
  Filter filter = Filter::point;
  /// What type a read returns.
  Read read = Read::element;
  /// Whether coordinates run from 0 to 1, instead of counting texels.
  bool normalized_coordinates = false;

  /// Compares every member.
  friend auto operator<=>(const TextureOptions&, const TextureOptions&) = default;
};

namespace detail {

/// A texture or surface object. One over a CudaArray lives as long as that does.
struct ArrayObject {
  CudaArray array;
  std::uint64_t handle = 0;
  bool writes = false;
  /// For a texture over an ordinary array: that array, and the owner of the object.
  AnyArray linear{};
  std::shared_ptr<Allocation> owner{};
};

}  // namespace detail

/// An argument for a `cudaTextureObject_t`. It sees later copies into its array.
struct KJIT_API Texture : detail::ArrayObject {
  /// Throws ArgumentError for options that do not go together.
  explicit Texture(const CudaArray& over, const TextureOptions& options = {});

  /// A texture over an ordinary array's own memory, which it keeps alive. A contiguous 1-D array
  /// gives a *linear* texture, for `tex1Dfetch`, which takes only the option `read`. A 2-D array
  /// with contiguous rows gives a *pitched* one, for `tex2D`. With 2 or 4 channels, the array has
  /// one more dimension for them; the components of a `Vec` are channels too.
  ///
  /// Throws ArgumentError, stating the rule, for an address, a stride or a size that the device
  /// does not take.
  explicit Texture(const AnyArray& over, const TextureOptions& options = {}, int channels = 1);

  /// The CUtexObject. Where it travels inside a struct, name this texture in `kjit::with_arrays`.
  std::uint64_t native_handle() const { return handle; }
};

/// An argument for a `cudaSurfaceObject_t`.
struct KJIT_API Surface : detail::ArrayObject {
  /// A launch that takes the surface counts as writing `over`. Throws ArgumentError for an array
  /// beyond the GPU's limits on surfaces, which in one dimension are below those on textures.
  explicit Surface(const CudaArray& over);

  /// The CUsurfObject. Where it travels inside a struct, name this surface in `kjit::with_arrays`.
  std::uint64_t native_handle() const { return handle; }
};

}  // namespace kjit
