#pragma once

#include <optional>

#include "kjit/any_array.hpp"

namespace kjit {

/// Part of two 1-D arrays: `copy(y, x, {.destination_offset = 2, .count = 5})`.
struct CopyRange {
  /// The first element to write.
  Count destination_offset{};
  /// The first element to read.
  Count source_offset{};
  /// The number of elements; by default, the rest of the source.
  std::optional<Count> count{};
};

/// Copies between arrays of one shape and type, in any layouts, on any devices. If they overlap,
/// the result is that of a copy through a temporary. Gradients are copied if both have one.
///
/// The copy runs on the current stream of the destination's device if that is a GPU, and otherwise
/// on that of the source's. It returns without waiting, unless one side is pageable host memory:
/// then it returns once it has finished with that memory. A copy into such memory, or on the CPU,
/// is a wait for both arrays, and throws the error of any work that wrote either.
///
/// Throws ArgumentError if the arrays differ in shape or type, or the destination is read-only, and
/// OutOfMemoryError if a staging buffer cannot be allocated. The destination is then untouched.
KJIT_API void copy(const AnyArray& destination, const AnyArray& source);
/// The same, on `stream`, which may belong to any device.
KJIT_API void copy(const AnyArray& destination, const AnyArray& source, const Stream& stream);
/// Copies part of one 1-D array to another. Throws ArgumentError too if the range is out of bounds.
KJIT_API void copy(const AnyArray& destination, const AnyArray& source, const CopyRange& range);
/// The same, on `stream`.
KJIT_API void copy(const AnyArray& destination, const AnyArray& source, const CopyRange& range,
                   const Stream& stream);

}  // namespace kjit
