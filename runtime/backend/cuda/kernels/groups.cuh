#pragma once

#include "runtime/backend/cuda/kernels/jobs.hpp"

namespace kjit::detail {

inline constexpr int warp_threads = 32;
inline constexpr int algorithm_warps = algorithm_threads / warp_threads;

/// Neighbouring elements that one thread holds. Which they are never depends on the array's
/// address, so neither does the order of a sum.
template <class T>
struct alignas(group_bytes) ElementGroup {
  static constexpr int size = group_bytes / sizeof(T);

  /// These two are for a group that lies within an aligned array.
  __device__ void load_whole(const T* from) {
    *reinterpret_cast<uint4*>(this) = *reinterpret_cast<const uint4*>(from);
  }
  __device__ void store_whole(T* to) const {
    *reinterpret_cast<uint4*>(to) = *reinterpret_cast<const uint4*>(this);
  }

  /// `left` is how many elements the array has from there on. The others become zeros.
  __device__ void load(const T* from, std::int64_t left) {
#pragma unroll
    for (int i = 0; i < size; ++i) items[i] = i < left ? from[i] : T{};
  }
  __device__ void store(T* to, std::int64_t left) const {
#pragma unroll
    for (int i = 0; i < size; ++i) {
      if (i < left) to[i] = items[i];
    }
  }

  T items[size];
};

__device__ inline bool is_aligned(const void* data) {
  return reinterpret_cast<std::uintptr_t>(data) % group_bytes == 0;
}

/// Calls `visit(x, y)` for each element of `first`, with that of `second` if IsPair. The grid's
/// blocks take turns with the tiles.
template <bool IsPair, class T, class Visit>
__device__ void for_each_element(const T* first, const T* second, std::int64_t count, Visit visit) {
  using Group = ElementGroup<T>;
  constexpr int groups = ReduceJob::groups_a_thread;
  constexpr int step = algorithm_threads * Group::size;
  constexpr std::int64_t tile = groups * step;
  const bool are_aligned = is_aligned(first) && (!IsPair || is_aligned(second));
  for (std::int64_t start = blockIdx.x * tile; start < count; start += gridDim.x * tile) {
    const std::int64_t own = start + threadIdx.x * Group::size;
    if (are_aligned && start + tile <= count) {
      Group x[groups];
      Group y[groups];
#pragma unroll
      for (int g = 0; g < groups; ++g) {
        x[g].load_whole(first + own + g * step);
        if (IsPair) y[g].load_whole(second + own + g * step);
      }
#pragma unroll
      for (int i = 0; i < groups * Group::size; ++i) {
        const T item = x[i / Group::size].items[i % Group::size];
        visit(item, IsPair ? y[i / Group::size].items[i % Group::size] : item);
      }
    } else {
#pragma unroll 4
      for (int i = 0; i < groups * Group::size; ++i) {
        const std::int64_t at = own + i / Group::size * step + i % Group::size;
        if (at < count) visit(first[at], (IsPair ? second : first)[at]);
      }
    }
  }
}

// X(suffix, type) for each type that is added, and X(suffix, bits, is_real) for each that is
// ordered. algorithm_kernels.cpp makes the same suffixes.
// clang-format off
#define KJIT_FOR_EACH_SUMMAND(X)                                                               \
  X(bool1, bool) X(int1, std::uint8_t) X(int2, std::uint16_t) X(int4, std::uint32_t)           \
  X(int8, std::uint64_t) X(e4m31, fp8_e4m3) X(e5m21, fp8_e5m2) X(bfloat2, BFloat16)            \
  X(real2, Half) X(real4, float) X(real8, double) X(complex8, ComplexParts<float>)             \
  X(complex16, ComplexParts<double>)
#define KJIT_FOR_EACH_ORDERED(X)                                                               \
  X(int1, std::uint8_t, false) X(int2, std::uint16_t, false) X(int4, std::uint32_t, false)     \
  X(int8, std::uint64_t, false) X(real1, std::uint8_t, true) X(real2, std::uint16_t, true)     \
  X(real4, std::uint32_t, true) X(real8, std::uint64_t, true)
// clang-format on

}  // namespace kjit::detail
