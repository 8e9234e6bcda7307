#pragma once

#include <cstddef>
#include <cstdint>
#include <kjit/dtype.hpp>
#include <string>
#include <vector>

// NumPy's file of one array:
//
//   file   = "\x93NUMPY" major:u8 minor:u8 length header elements
//   length = little-endian u16 in version 1, u32 in versions 2 and 3
//   header = a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (4, 5), }
namespace tools {

using Extents = std::vector<std::int64_t>;

/// Numbers in row-major order and this machine's byte order. With no extents it is one number.
struct NpyArray {
  kjit::DType type;
  Extents shape;
  std::vector<std::byte> bytes;
};

/// Throws an error that names the file and the cause.
NpyArray read_npy(const std::string& path);

/// What comes before the elements. A type that NumPy lacks is written as plain bytes, `V12`.
std::string npy_header(kjit::DType type, const Extents& shape);

}  // namespace tools
