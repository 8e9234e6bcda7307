#pragma once

// Copies and fills over arrays of any layout, as plans that every device carries out. nvcc compiles
// this file too.

#include "kjit/kernel/abi.hpp"

namespace kjit::detail {

/// Where queued work reports an index out of range. It is host memory that the device can write.
struct IndexFault {
  int raised;
  abi::Int64 index;
  abi::Int64 limit;
};

/// Some bytes of each element of an array.
struct Walk {
  static constexpr int most_axes = 8;

  abi::Int64 element_bytes;
  int rank;
  abi::Descriptor<most_axes> array;
};

/// A hash set of the addresses that a GPU's threads have claimed. Only the first to claim an
/// element writes it. The set starts as zeros, and has more slots than there are elements.
struct Claims {
  using Slot = unsigned long long;

  Slot* slots = nullptr;  // Null for a copy that needs no claims.
  int bits = 0;           // There are 2^bits slots.
  abi::Int64 first = 0;   // The ordinal from which the plan's `count` elements are copied.
};

struct CopyPlan {
  Walk destination;
  Walk source;       // With the same extents.
  abi::Int64 count;  // Elements.
  int word_bytes;    // A power of two, at most 16, that divides every address and size.
  IndexFault* fault;
  bool may_repeat = false;  // Whether two positions of the destination may be one element.
  Claims claims{};
};

/// Sets the bytes [offset, offset + size) of each element. A large element takes several plans.
struct FillPlan {
  static constexpr int capacity = 256;

  alignas(16) unsigned char pattern[capacity];  // NOLINT(modernize-avoid-c-arrays): device code
  Walk destination;
  abi::Int64 count;
  abi::Int64 offset;
  int size;
  int word_bytes;
  IndexFault* fault;
};

/// Threads in a block of each of the library's own kernels.
inline constexpr int element_threads = 256;
/// What one block of a contiguous fill sets.
inline constexpr int fill_block_bytes = element_threads * 4 * 16;

/// A copy between strided arrays whose fastest dimensions differ. A block moves one square tile
/// through shared memory, so that both its reads and its writes are of neighbouring elements.
struct TransposePlan {
  struct Dimension {
    abi::Int64 extent = 1;
    abi::Int64 destination_stride = 0;  // In elements.
    abi::Int64 source_stride = 0;
    unsigned tiles = 1;  // The extent itself, for a batch dimension.
  };

  void* destination;
  const void* source;
  Dimension written;  // The destination's fastest.
  Dimension read;     // The source's fastest.
  Dimension inner_batch;
  Dimension outer_batch;
  unsigned tiles;     // In all.
  int element_bytes;  // A power of two, at most 16, that divides both addresses.
};

/// A tile's side, in elements. Large, for many bytes in flight, but within 48 KiB in all.
KJIT_ABI_FUNCTION constexpr int tile_side(int element_bytes) {
  return element_bytes < 16 ? 64 : 32;
}

/// How many bytes a stride of 1 is.
KJIT_ABI_FUNCTION abi::Int64 stride_unit(const Walk& walk) {
  return walk.array.has_byte_strides != 0 ? 1 : walk.element_bytes;
}

/// The address of the element that is number `ordinal` in row-major order. Null, with the fault on
/// record, if an index array points outside its dimension.
template <class Ordinal>
KJIT_ABI_FUNCTION char* address_of(const Walk& walk, Ordinal ordinal, IndexFault* fault) {
  abi::Int64 position = walk.array.origin;
  const auto step_along = [&](int d) {
    const abi::Axis& axis = walk.array.axes[d];
    const Ordinal outer = d == 0 ? 0 : ordinal / static_cast<Ordinal>(axis.extent);
    const abi::Int64 at = abi::resolve(
        axis, static_cast<abi::Int64>(ordinal - (outer * static_cast<Ordinal>(axis.extent))));
    if (axis.index != nullptr && (at < 0 || at >= axis.index_limit)) {
      *fault = {1, at, axis.index_limit};
      return false;
    }
    position += at * axis.stride;
    ordinal = outer;
    return true;
  };
  // Few walks have more than four dimensions, so only the loop over those four is unrolled.
  constexpr int usual_axes = 4;
  for (int d = walk.rank - 1; d >= usual_axes; --d) {
    if (!step_along(d)) return nullptr;
  }
  for (int d = usual_axes - 1; d >= 0; --d) {
    if (d < walk.rank && !step_along(d)) return nullptr;
  }
  if (walk.array.bucket_count == 0)
    return static_cast<char*>(walk.array.data) + (position * stride_unit(walk));
  const abi::Bucket* bucket = abi::find_bucket(walk.array.data, walk.array.bucket_count, position);
  return static_cast<char*>(bucket->data) + ((position - bucket->first) * walk.element_bytes);
}

}  // namespace kjit::detail
