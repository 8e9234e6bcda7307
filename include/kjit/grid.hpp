#pragma once

#include <concepts>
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

/// Compares all three sizes. It is a template so that a program's own operator wins.
template <std::same_as<Dim3> D>
constexpr bool operator==(const D& a, const D& b) {
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

/// How a plain CUDA kernel is launched: `Grid{.blocks = {(n + 255) / 256}, .threads = {256}}`.
struct Grid {
  /// The blocks in the grid. They are never counted in clusters, even with `__block_size__`.
  Dim3 blocks{};
  /// The threads in each block. For a kernel that requires one size, the default stands for it.
  Dim3 threads{};
  /// The dynamic shared memory of each block.
  Count shared_bytes{};
  /// Runs all blocks at once, so that the kernel may call `this_grid().sync()`.
  bool cooperative = false;
  /// The blocks in a cluster, which must divide `blocks`. More than one needs capability 9.0. For
  /// a kernel that is compiled for one size, the default stands for it.
  Dim3 cluster{};
  /// Programmatic dependent launch: the kernel may start before earlier kernels on its stream have
  /// ended. It must call `cudaGridDependencySynchronize()` before it writes any global memory, or
  /// reads what they write. Work on other streams is waited for as ever. Below capability 9.0, the
  /// launch is an ordinary one.
  bool dependent = false;
};

}  // namespace kjit
