#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kjit/any_array.hpp"

namespace kjit {

/// How a TensorMap cuts its array into boxes. Dimensions are in the array's order, with the fastest
/// last. A kernel gives its coordinates the other way round, as CUDA has them.
struct TensorMapOptions {
  /// The span within which 16-byte chunks are permuted in shared memory, to avoid bank conflicts.
  enum class Swizzle : std::uint8_t { none, bytes32, bytes64, bytes128 };
  /// The size of a group of channels in a layout such as NC/8HWC8.
  enum class Interleave : std::uint8_t { none, bytes16, bytes32 };
  /// How much the L2 cache fetches at once.
  enum class L2Promotion : std::uint8_t { none, bytes64, bytes128, bytes256 };
  /// What an element outside the array reads as. `nan` needs half, bfloat16, float or double.
  enum class Fill : std::uint8_t { zero, nan };

  /// The extents of what one copy moves: 1 to 256 elements for each dimension of the array. Without
  /// interleaving, a row of the box is a multiple of 16 bytes, and within the swizzle's span.
  Shape box{};
  /// How the box is laid out in shared memory.
  Swizzle swizzle = Swizzle::none;
  /// Needs at least 3 dimensions. `bytes32` needs `Swizzle::bytes32`.
  Interleave interleave = Interleave::none;
  /// How much the L2 cache fetches at once.
  L2Promotion l2_promotion = L2Promotion::none;
  /// What an element outside the array reads as.
  Fill fill = Fill::zero;
  /// A step of 1 to 8 elements for each dimension, within the box; empty for all ones. Without
  /// interleaving, the last is 1.
  Shape element_strides{};
};

/// An argument for a `const __grid_constant__ CUtensorMap`: a tiled view of an array, for the bulk
/// copies (TMA) of GPUs of capability 9.0 and later. It keeps the array alive. A launch that takes
/// it counts as writing the array, or only as reading it if the handle given was read-only.
class KJIT_API TensorMap {
 public:
  /// The size of a CUtensorMap.
  static constexpr std::size_t size_bytes = 128;

  /// An empty handle, which refers to no array.
  TensorMap() = default;

  /// `over` is contiguous or strided, with elements of 1, 2, 4 or 8 bytes that are neighbours along
  /// its last dimension. Its address and its other strides are multiples of 16 bytes. Throws
  /// ArgumentError, stating the rule, if the array or the options break one, and UnsupportedError
  /// on the CPU or an older GPU.
  TensorMap(const AnyArray& over, const TensorMapOptions& options);

  /// The array that it describes.
  const AnyArray& array() const { return array_; }

  /// The CUtensorMap's bytes. They keep nothing alive: where they travel inside a struct or an
  /// array, name this map in `kjit::with_arrays`.
  std::span<const std::byte, size_bytes> bytes() const { return bytes_; }

  /// The same as a value of a type of that size, such as `CUtensorMap`.
  template <class T>
    requires(sizeof(T) == size_bytes)
  T as() const {
    return std::bit_cast<T>(bytes_);
  }

 private:
  AnyArray array_;
  std::array<std::byte, size_bytes> bytes_{};
};

}  // namespace kjit
