#pragma once

#include <optional>

#include "kjit/any_array.hpp"

namespace kjit {

/// Part of two 1-D arrays: `copy(y, x, {.destination_offset = 2, .count = 5})`.
struct CopyRange {
  Count destination_offset{};
  Count source_offset{};
  /// By default, the rest of the source.
  std::optional<Count> count{};
};

/// Copies between arrays of one shape and type, of any layouts, on any devices. If they overlap,
/// the result is that of a copy through a temporary. Gradients are copied if both have one.
///
/// The copy runs on `stream`; else on the destination's current stream if that is a GPU's; else on
/// the source's. It returns without waiting, unless one side is pageable host memory: that side is
/// free for the program to use on return.
///
/// Throws ArgumentError, with the destination untouched.
KJIT_API void copy(const AnyArray& destination, const AnyArray& source);
KJIT_API void copy(const AnyArray& destination, const AnyArray& source, const Stream& stream);
KJIT_API void copy(const AnyArray& destination, const AnyArray& source, const CopyRange& range);
KJIT_API void copy(const AnyArray& destination, const AnyArray& source, const CopyRange& range,
                   const Stream& stream);

}  // namespace kjit
