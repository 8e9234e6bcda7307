#pragma once

// Calling convention 3 of dialect kernels. Stored bundles hold code that reads these very bytes,
// so nothing here may change. It is convention 2, but for one more word in a general variant's
// View, which says whether its strides count bytes.
//
//   View = general variant: Layout, an i64 that is 0 or 1, an Axis for each dimension

#include "compiler/artifact/convention/convention2.hpp"

namespace kjit::convention3 {

inline constexpr int version = 3;

constexpr std::size_t general_view_bytes(std::size_t rank) {
  return convention2::general_view_bytes(rank) + sizeof(std::int64_t);
}

inline void write_general_view(std::byte* bytes, const abi::Descriptor<max_array_rank>& array,
                               int rank) {
  using convention2::append;
  bytes = append(bytes, convention2::Layout{array.data, array.bucket_count, array.origin});
  convention2::write_axes(append(bytes, std::int64_t{array.has_byte_strides}), array, rank);
}

}  // namespace kjit::convention3
