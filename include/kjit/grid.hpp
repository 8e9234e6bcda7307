#pragma once

#include <cstdint>

#include "kjit/shape.hpp"

namespace kjit {

/// One to three sizes, from integers of any types.
struct Dim3 {
  /// The size along x.
  std::int64_t x = 1;
  /// The size along y.
  std::int64_t y = 1;
  /// The size along z.
  std::int64_t z = 1;

  constexpr Dim3() = default;
  /// Throws ArgumentError for a negative size.
  template <Integer X, Integer Y = int, Integer Z = int>
  constexpr Dim3(X width, Y height = 1, Z depth = 1)
      : x(detail::checked(width)), y(detail::checked(height)), z(detail::checked(depth)) {}
};

/// How a plain CUDA kernel is launched: `Grid{.blocks = {(n + 255) / 256}, .threads = {256}}`.
struct Grid {
  /// The blocks in the grid.
  Dim3 blocks{};
  /// The threads in each block.
  Dim3 threads{};
  /// The dynamic shared memory of each block.
  Count shared_bytes{};
  /// Runs all blocks at once, so that the kernel may call `this_grid().sync()`.
  bool cooperative = false;
  /// The blocks in a cluster, which must divide `blocks`. More than one needs capability 9.0.
  Dim3 cluster{};
};

}  // namespace kjit
