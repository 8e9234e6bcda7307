#pragma once

// What the functions of libraries.cu take.

#include <cstddef>

namespace bench {

struct CubCall {
  const void* input;
  void* output;
  /// The other factor, the flags or the values; and the count or the sorted values.
  const void* second;
  void* second_output;
  int count;
  void* stream;
  /// With none, the call only sets `bytes`.
  void* workspace = nullptr;
  std::size_t bytes = 0;
};

/// y = A x, for a square matrix in compressed rows.
struct SparseCall {
  int rows;
  int entries;
  int* starts;
  int* columns;
  float* values;
  float* x;
  float* y;
  void* stream;
  void* state = nullptr;
};

}  // namespace bench
