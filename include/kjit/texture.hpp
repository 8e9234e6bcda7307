#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "kjit/any_array.hpp"

namespace kjit {

/// A CUDA array: GPU memory of rank 1 to 3, laid out for textures and surfaces. A shared handle,
/// ordered and kept alive as an Array is. On the CPU it is an UnsupportedError.
class KJIT_API CudaArray {
 public:
  CudaArray() = default;

  /// `shape` ends with the width. Each texel has 1, 2 or 4 channels of an integer type of up to 32
  /// bits, half or float. Throws ArgumentError otherwise, and beyond the GPU's limits.
  CudaArray(DType type, const Shape& shape, int channels = 1, Device device = current_device());

  DType dtype() const;
  const Shape& shape() const;
  int channels() const;
  Device device() const;

  /// Copies from or to an array of any layout and place, on the current stream of this one's
  /// device. It has this shape, and with several channels one more dimension for them.
  void copy_from(const AnyArray& source) const;
  void copy_to(const AnyArray& destination) const;

 private:
  friend detail::Access;
  std::shared_ptr<detail::CudaArrayState> state_;
};

struct TextureOptions {
  /// What lies outside. `wrap` and `mirror` need normalised coordinates; `border` gives zeros.
  enum class Address : std::uint8_t { wrap, clamp, mirror, border };
  /// `linear` needs a result that is floating.
  enum class Filter : std::uint8_t { point, linear };
  /// `normalized_float` maps 8- and 16-bit integers to [0, 1] or [-1, 1].
  enum class Read : std::uint8_t { element, normalized_float };

  /// For x, y and z.
  std::array<Address, 3> address = {Address::clamp, Address::clamp, Address::clamp};
  Filter filter = Filter::point;
  Read read = Read::element;
  bool normalized_coordinates = false;

  friend auto operator<=>(const TextureOptions&, const TextureOptions&) = default;
};

namespace detail {

/// A texture or surface object, which lives as long as its array.
struct ArrayObject {
  CudaArray array;
  std::uint64_t handle = 0;
  bool writes = false;
};

}  // namespace detail

/// An argument for a `cudaTextureObject_t`. It sees later copies into its array.
struct KJIT_API Texture : detail::ArrayObject {
  /// Throws ArgumentError for options that do not go together.
  explicit Texture(const CudaArray& over, const TextureOptions& options = {});
};

/// An argument for a `cudaSurfaceObject_t`.
struct KJIT_API Surface : detail::ArrayObject {
  explicit Surface(const CudaArray& over);
};

}  // namespace kjit
