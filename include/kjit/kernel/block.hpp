#pragma once

// For kernels marked [[kjit::block(...)]], and the functions that they call.

#include "kjit/kernel/collective.hpp"
#include "kjit/kernel/thread.hpp"

#ifdef __KJIT__
#define KJIT_SHARED [[kjit::shared]]
#else
#define KJIT_SHARED static
#endif

namespace kjit {

namespace native {
extern "C" int kjit_local_position(int dimension);
extern "C" long kjit_block_id();
extern "C" long kjit_block_position(int dimension);
}  // namespace native

/// Waits until every thread of the block is here. They then see each other's earlier writes.
inline void barrier() { native::kjit_barrier(); }

/// The number of threads in a block, and of blocks in the launch.
inline abi::Int64 block_size() { return native::kjit_block_size(); }
inline abi::Int64 block_count() { return extent() / block_size(); }

/// This thread's number in its block, and the block's in the launch. The last index runs fastest.
inline abi::Int64 local_id() { return native::kjit_local_id(); }
inline abi::Int64 block_id() { return native::kjit_block_id(); }

/// The same as positions, to unpack.
template <int N>
auto local_id() {
  return detail::index_of<N>([](int d) -> abi::Int64 { return native::kjit_local_position(d); });
}
template <int N>
auto block_id() {
  return detail::index_of<N>([](int d) { return native::kjit_block_position(d); });
}

namespace detail {

/// The first barrier waits for the readers of an earlier call.
template <class T>
const Words<T>* share_across_warps(T value, bool speaks_for_warp) {
  KJIT_SHARED Words<T> of_warp[warp];
  barrier();
  if (speaks_for_warp) of_warp[native::kjit_local_id() / warp] = Words<T>::of(value);
  barrier();
  return of_warp;
}

inline int run_from(int first) {
  const int rest = native::kjit_block_size() - first;
  return rest < warp ? rest : warp;
}

template <bool IsInclusive, class T>
T scan_block(T value) {
  if (native::kjit_is_gpu()) {
    const int id = native::kjit_local_id();
    value = detail::scan_lanes<warp>(value);
    const T neighbour = detail::shuffle<native::kjit_shuffle_up, warp>(value, 1);
    const Words<T>* totals = detail::share_across_warps(value, id % warp == warp - 1);
    T before{};
    for (int w = 0; w < id / warp; ++w) before = static_cast<T>(before + totals[w].value());
    if (IsInclusive) return static_cast<T>(before + value);
    return id % warp == 0 ? before : static_cast<T>(before + neighbour);
  }
  return Pooled<0, T>(value).turned_by([](T* values) {
    T before{};
    for (int first = 0; first < native::kjit_block_size(); first += warp) {
      T* run = values + first;
      const int count = run_from(first);
      detail::scan_values(run, count);
      const T after = static_cast<T>(before + run[count - 1]);
      for (int i = count - 1; i >= (IsInclusive ? 0 : 1); --i)
        run[i] = static_cast<T>(before + run[IsInclusive ? i : i - 1]);
      if (!IsInclusive) run[0] = before;
      before = after;
    }
  });
}

template <class T, class Combine>
T reduce_block(T value, Combine combine) {
  const int size = native::kjit_block_size();
  if (native::kjit_is_gpu()) {
    const Words<T>* parts = detail::share_across_warps(detail::reduce_lanes<warp>(value, combine),
                                                       native::kjit_local_id() % warp == 0);
    value = parts[0].value();
    for (int w = 1; w * warp < size; ++w) value = combine(value, parts[w].value());
    return value;
  }
  return Pooled<0, T>(value).turned_by([&](T* values) {
    T all = detail::reduce_values<warp>(values, run_from(0), combine);
    for (int first = warp; first < size; first += warp)
      all = combine(all, detail::reduce_values<warp>(values + first, run_from(first), combine));
    for (int i = 0; i < size; ++i) values[i] = all;
  });
}

}  // namespace detail

// Every thread of the block must make these calls, and each gets a result.

/// `combine` must be associative and commutative.
template <class T, class Combine>
typename detail::Reduced<T, Combine>::type block_reduce(T value, Combine combine) {
  return detail::reduce_block<typename detail::Reduced<T, Combine>::type>(value, combine);
}

template <class T, class S = typename detail::Sum<T>::type>
S block_sum(T value) {
  return detail::reduce_block<S>(value, detail::Add<S>());
}

/// A NaN never replaces a number, so the result is a NaN only if every value is.
template <class T>
T block_min(T value) {
  return detail::reduce_block(value, detail::Least<T>());
}
template <class T>
T block_max(T value) {
  return detail::reduce_block(value, detail::Greatest<T>());
}

/// The sum over the threads up to this one, with it or without it.
template <class T, class S = typename detail::Sum<T>::type>
S block_scan(T value) {
  return detail::scan_block<true, S>(value);
}
template <class T, class S = typename detail::Sum<T>::type>
S block_exclusive_scan(T value) {
  return detail::scan_block<false, S>(value);
}

}  // namespace kjit

#undef KJIT_SHARED
