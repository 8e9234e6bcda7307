#pragma once

// The calling convention of dialect kernels: the bytes that the runtime packs and that generated
// code reads. It includes nothing, because every compiler in kjit reads it.

#ifdef __CUDACC__
#define KJIT_ABI_FUNCTION __host__ __device__ inline
#else
#define KJIT_ABI_FUNCTION inline
#endif

namespace kjit::abi {

/// Raised with any change to this file's layouts. An Artifact records the one it was built for.
inline constexpr int version = 4;
inline constexpr int max_rank = 4;

using Int64 = long;

/// The hidden first parameter of every kernel.
struct LaunchContext {
  Int64 count;             // The product of the extents.
  Int64 extent[max_rank];  // 1 beyond the launch's rank.
  void* errors;            // The launch's error record.
  void* variables;         // The module's variables on this device.
  Int64 staged;  // How many of a GPU's threads each run several of the launch's; see Widening.
  // The rest is for the reducing variant; see launch_geometry.hpp.
  Int64 swept_blocks;
  unsigned swept_columns;
  unsigned tables;  // A bit for each Reduction whose target has a table in this launch.
};

/// A launch's error record, in host memory. The first thread to fail fills it in, so that it makes
/// sense even once the module has gone.
struct Fault {
  enum State : unsigned { empty, being_written, written };
  enum Kind : unsigned {
    bounds,
    index_array,
    assertion,
    barrier,
    no_memory,
    trap,
    division,
    cast,
    outside,
    nan,
    group,
    loop_storage,
    bit_cast
  };

  unsigned state;
  Kind kind;
  Int64 thread;
  Int64 rank;
  Int64 index[max_rank];
  Int64 shape[max_rank];
  char kernel[256];
  char subject[256];  // A parameter's name, or an assertion's condition.
  char site[512];     // `file:line`, a line break, and the text of that line.
};

/// One dimension of an array. Position i lies `stride * (index ? index[i] : i)` elements in.
struct Axis {
  Int64 extent;
  Int64 stride;
  const void* index;
  Int64 index_stride;  // In entries of the index array.
  Int64 index_bytes;   // 4 or 8.
  Int64 index_limit;   // The extent of the dimension that the index array points into.
};

/// One buffer of a bucketed array: it holds the logical positions from `first` on.
struct Bucket {
  void* data;
  Int64 first;
};

/// An array of any layout, as the general variant takes it.
template <int N>
struct Descriptor {
  void* data;          // The first element, or a table of Buckets.
  Int64 bucket_count;  // 0 unless bucketed.
  Int64 origin;        // The logical position of a bucketed array's first element.
  /// 1 if the strides count bytes, as some are no multiple of an element. Never with buckets.
  Int64 has_byte_strides;
  Axis axes[N];
};

/// A contiguous array, as the contiguous variant takes it.
template <int N>
struct Dense {
  void* data;
  Int64 shape[N];
};

KJIT_ABI_FUNCTION Int64 resolve(const Axis& axis, Int64 i) {
  if (axis.index == nullptr) return i;
  if (axis.index_bytes == 4) return static_cast<const int*>(axis.index)[i * axis.index_stride];
  return static_cast<const Int64*>(axis.index)[i * axis.index_stride];
}

/// The last bucket that starts at or before `position`.
KJIT_ABI_FUNCTION const Bucket* find_bucket(const void* table, Int64 count, Int64 position) {
  const auto* bucket = static_cast<const Bucket*>(table);
  while (count > 1) {
    const Int64 lower = count / 2;
    if (bucket[lower].first <= position) bucket += lower;
    count -= lower;
  }
  return bucket;
}

}  // namespace kjit::abi
