#pragma once

// Calling convention 2 of dialect kernels. Released bundles hold code that reads these very bytes,
// so nothing here may change. A change to kjit/kernel/abi.hpp is a new convention, in a new file.
//
//   arguments = Context, then each leaf at its natural alignment
//   View      = general variant: Layout, an Axis for each dimension
//               other variants:  pointer, an i64 extent for each dimension

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kjit/kernel/abi.hpp"
#include "kjit/shape.hpp"

namespace kjit::convention2 {

inline constexpr int version = 2;

// NOLINTBEGIN(modernize-avoid-c-arrays)
struct Context {
  std::int64_t count;
  std::int64_t extent[4];
  void* errors;
  void* variables;
  std::int64_t wide_threads;
};
// NOLINTEND(modernize-avoid-c-arrays)

struct Layout {
  void* data;
  std::int64_t bucket_count;
  std::int64_t origin;
};

struct Axis {
  std::int64_t extent;
  std::int64_t stride;
  const void* index;
  std::int64_t index_stride;
  std::int64_t index_bytes;
  std::int64_t index_limit;
};

// Kernels reach these two in place, through pointers, so today's must still lie the same way.
static_assert(sizeof(abi::Bucket) == 16 && offsetof(abi::Bucket, first) == 8);
static_assert(offsetof(abi::Fault, kind) == 4 && offsetof(abi::Fault, thread) == 8 &&
              offsetof(abi::Fault, rank) == 16 && offsetof(abi::Fault, index) == 24 &&
              offsetof(abi::Fault, shape) == 56 && offsetof(abi::Fault, kernel) == 88 &&
              offsetof(abi::Fault, subject) == 344 && offsetof(abi::Fault, site) == 600 &&
              sizeof(abi::Fault) >= 1112 && abi::Fault::written == 2 && abi::Fault::no_memory == 4);

constexpr std::size_t general_view_bytes(std::size_t rank) {
  return sizeof(Layout) + (rank * sizeof(Axis));
}
constexpr std::size_t dense_view_bytes(std::size_t rank) {
  return sizeof(void*) + (rank * sizeof(std::int64_t));
}

template <class T>
std::byte* append(std::byte* bytes, const T& value) {
  std::memcpy(bytes, static_cast<const void*>(&value), sizeof(T));
  return bytes + sizeof(T);
}

inline void write_context(std::byte* bytes, const abi::LaunchContext& launch) {
  append(bytes, Context{launch.count,
                        {launch.extent[0], launch.extent[1], launch.extent[2], launch.extent[3]},
                        launch.errors,
                        launch.variables,
                        launch.staged});
}

inline void write_axes(std::byte* bytes, const abi::Descriptor<max_array_rank>& array, int rank) {
  for (int d = 0; d < rank; ++d) {
    const abi::Axis& axis = array.axes[d];
    bytes = append(bytes, Axis{axis.extent, axis.stride, axis.index, axis.index_stride,
                               axis.index_bytes, axis.index_limit});
  }
}

inline void write_general_view(std::byte* bytes, const abi::Descriptor<max_array_rank>& array,
                               int rank) {
  write_axes(append(bytes, Layout{array.data, array.bucket_count, array.origin}), array, rank);
}

inline void write_dense_view(std::byte* bytes, const abi::Descriptor<max_array_rank>& array,
                             int rank) {
  bytes = append(bytes, array.data);
  for (int d = 0; d < rank; ++d) bytes = append(bytes, std::int64_t{array.axes[d].extent});
}

}  // namespace kjit::convention2
