#pragma once

#include "kjit/kernel/abi.hpp"

namespace kjit {

// Each device supplies these.
namespace native {
extern "C" long kjit_thread_id();
extern "C" long kjit_thread_position(int dimension);
extern "C" long kjit_thread_count();
extern "C" long kjit_launch_extent(int dimension);
}  // namespace native

/// A position in a launch of rank N, made to be unpacked: `auto [row, col] = kjit::tid<2>();`
template <int N>
struct Index;
template <>
struct Index<2> {
  abi::Int64 i, j;
};
template <>
struct Index<3> {
  abi::Int64 i, j, k;
};
template <>
struct Index<4> {
  abi::Int64 i, j, k, l;
};

namespace detail {

template <int N, class At>
auto index_of(At at) {
  static_assert(N >= 1 && N <= abi::max_rank, "a launch has rank 1 to 4");
  if constexpr (N == 2) {
    return Index<N>{at(0), at(1)};
  } else if constexpr (N == 3) {
    return Index<N>{at(0), at(1), at(2)};
  } else if constexpr (N == 4) {
    return Index<N>{at(0), at(1), at(2), at(3)};
  } else {
    return at(0);
  }
}

}  // namespace detail

/// This thread's number, from 0 to `extent() - 1`, whatever the rank of the launch.
inline abi::Int64 tid() { return native::kjit_thread_id(); }

/// This thread's position in a launch of rank N. The last index runs fastest.
template <int N>
auto tid() {
  return detail::index_of<N>(
      [](int d) { return N == 1 ? native::kjit_thread_id() : native::kjit_thread_position(d); });
}

/// The number of threads in the launch.
inline abi::Int64 extent() { return native::kjit_thread_count(); }

/// The launch's extent in one dimension; 1 beyond its rank.
inline abi::Int64 extent(int dimension) {
  return dimension >= 0 && dimension < abi::max_rank ? native::kjit_launch_extent(dimension) : 1;
}

}  // namespace kjit
