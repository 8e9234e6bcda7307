#pragma once

// For kernels marked [[kjit::block(...)]], and the functions that they call.

#include "kjit/kernel/abi.hpp"
#include "kjit/kernel/collective.hpp"

namespace kjit {

/// N threads of a block with neighbouring `local_id()`s. All of them must make each call, and each
/// gets a result. Other groups may be elsewhere in the kernel, or have returned.
template <int N>
class Group {
  static_assert(N >= 1 && N <= detail::warp && (N & (N - 1)) == 0,
                "a group has 1, 2, 4, 8, 16 or 32 threads");

 public:
  static constexpr abi::Int64 size() { return N; }

  /// This thread's number in the group.
  static abi::Int64 lane() { return native::kjit_local_id() & (N - 1); }

  /// `combine` must be associative and commutative.
  template <class T, class Combine>
  static typename detail::Reduced<T, Combine>::type reduce(T value, Combine combine) {
    return combined<typename detail::Reduced<T, Combine>::type>(value, combine);
  }

  template <class T, class S = typename detail::Sum<T>::type>
  static S sum(T value) {
    return combined<S>(value, detail::Add<S>());
  }

  /// A NaN never replaces a number, so the result is a NaN only if every value is.
  template <class T>
  static T min(T value) {
    return combined(value, detail::Least<T>());
  }
  template <class T>
  static T max(T value) {
    return combined(value, detail::Greatest<T>());
  }

  /// The sum over the threads up to this one, with it or without it.
  template <class T, class S = typename detail::Sum<T>::type>
  static S scan(T value) {
    if (native::kjit_is_gpu()) return detail::scan_lanes<N, S>(value);
    return detail::Pooled<N, S>(value).turned_by([](S* values) { detail::scan_values(values, N); });
  }
  template <class T, class S = typename detail::Sum<T>::type>
  static S exclusive_scan(T value) {
    const S before = shuffle(scan<T, S>(value), lane() - 1);
    return lane() == 0 ? S{} : before;
  }

  /// The value of the thread whose `lane()` is `from`, modulo N.
  template <class T>
  static T shuffle(T value, abi::Int64 from) {
    const auto source = static_cast<int>(from & (N - 1));
    if (native::kjit_is_gpu()) return detail::shuffle<native::kjit_shuffle_from, N>(value, source);
    return detail::Pooled<N, T>(value).of_lane(source);
  }

  /// Bit i is the vote of lane i.
  static unsigned ballot(bool vote) {
    if (!native::kjit_is_gpu()) return sum(static_cast<unsigned>(vote) << lane());
    const int first = native::kjit_local_id() & (detail::warp - N);
    return native::kjit_ballot(detail::group_mask<N>(), vote) >> first & ~0U >> (detail::warp - N);
  }
  static bool any(bool vote) { return ballot(vote) != 0; }
  static bool all(bool vote) { return ballot(!vote) == 0; }

 private:
  template <class T, class Combine>
  static T combined(T value, Combine combine) {
    if (native::kjit_is_gpu()) return shuffle(detail::reduce_lanes<N>(value, combine), 0);
    return detail::Pooled<N, T>(value).turned_by([&](T* values) {
      const T result = detail::reduce_values<N>(values, N, combine);
      for (int i = 0; i < N; ++i) values[i] = result;
    });
  }
};

/// This thread's group. The block's size must be a multiple of N.
template <int N>
Group<N> group() {
  return {};
}

}  // namespace kjit
