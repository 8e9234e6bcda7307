#pragma once

// For kernels marked [[kjit::block(...)]], and the functions that they call.

#include <limits>

#include "kjit/kernel/thread.hpp"

#ifdef __KJIT__
#define KJIT_SHARED [[kjit::shared]]
#else
#define KJIT_SHARED static
#endif

namespace kjit {

namespace native {
extern "C" bool kjit_is_gpu();
extern "C" int kjit_block_size();
extern "C" int kjit_local_id();
extern "C" int kjit_local_position(int dimension);
extern "C" long kjit_block_id();
extern "C" long kjit_block_position(int dimension);
extern "C" void kjit_barrier();
/// The word of the thread that many places further on, or back, in a GPU's warp.
extern "C" unsigned kjit_shuffle_down(unsigned word, int distance);
extern "C" unsigned kjit_shuffle_up(unsigned word, int distance);
/// On the CPU, 128 bytes for each thread of the block.
extern "C" void* kjit_scratch();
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

// Both devices combine values in one order, so that they round alike: as a tree within each run of
// 32 threads, and then run by run. On the CPU, a block's threads take turns in order, so the first
// does the work of all.
namespace detail {

inline constexpr int warp = 32;

template <class T>
struct Words {
  static_assert(sizeof(T) <= 128, "block-wide operations take values of up to 128 bytes");
  struct Padded {
    alignas(alignof(T) < 4 ? 4 : alignof(T)) T value;
  };

  unsigned word[sizeof(Padded) / 4];

  static Words of(T value) { return __builtin_bit_cast(Words, Padded{value}); }
  T value() const { return __builtin_bit_cast(Padded, *this).value; }
};

template <bool Down, class T>
T shuffle(T value, int distance) {
  Words<T> words = Words<T>::of(value);
  for (unsigned& word : words.word)
    word =
        Down ? native::kjit_shuffle_down(word, distance) : native::kjit_shuffle_up(word, distance);
  return words.value();
}

/// The first barrier waits for the readers of an earlier call.
template <class T>
const Words<T>* share_across_warps(T value, bool speaks_for_warp) {
  KJIT_SHARED Words<T> of_warp[warp];
  barrier();
  if (speaks_for_warp) of_warp[native::kjit_local_id() / warp] = Words<T>::of(value);
  barrier();
  return of_warp;
}

template <class T>
T* gather_on_cpu(T value) {
  T* values = static_cast<T*>(native::kjit_scratch());
  barrier();
  values[native::kjit_local_id()] = value;
  barrier();
  return values;
}

template <class T>
struct Scanned {
  T inclusive;
  T exclusive;
};

template <class T>
Scanned<T> scan(T value) {
  const int size = native::kjit_block_size();
  const int id = native::kjit_local_id();
  const int lane = id % warp;
  T before{};
  T neighbour{};
  if (native::kjit_is_gpu()) {
    for (int distance = 1; distance < warp; distance *= 2) {
      const T other = shuffle<false>(value, distance);
      if (lane >= distance) value = static_cast<T>(other + value);
    }
    neighbour = shuffle<false>(value, 1);
    const Words<T>* totals = share_across_warps(value, lane == warp - 1);
    for (int w = 0; w < id / warp; ++w) before = static_cast<T>(before + totals[w].value());
  } else {
    T* values = gather_on_cpu(value);
    for (int distance = 1; id == 0 && distance < warp; distance *= 2) {
      for (int i = size - 1; i > 0; --i) {
        if (i % warp >= distance) values[i] = static_cast<T>(values[i - distance] + values[i]);
      }
    }
    value = values[id];
    if (lane > 0) neighbour = values[id - 1];
    for (int w = 0; w < id / warp; ++w)
      before = static_cast<T>(before + values[(w * warp) + warp - 1]);
  }
  return {static_cast<T>(before + value), lane == 0 ? before : static_cast<T>(before + neighbour)};
}

/// An integer that C++ adds as an int. `bool` is one, so adding up `bool`s counts them.
template <class T>
concept NarrowInteger = !__is_class(T) && !__is_enum(T) && sizeof(T) < sizeof(int) &&
                        requires(T value) { value % value; };

template <class T>
struct Sum {
  using type = T;
};
template <NarrowInteger T>
struct Sum<T> {
  using type = int;
};

/// What a reduction carries. Narrow integers are promoted if `combine` returns a wider integer, and
/// takes it again: its parameters are either that wide, which braces test, or generic.
template <class T, class Combine>
struct Reduced {
  using type = T;
};
template <NarrowInteger T, class Combine>
  requires requires(T narrow, Combine combine, decltype(combine(narrow, narrow)) wide) {
    requires sizeof(wide) > sizeof(T) && std::numeric_limits<decltype(wide)>::is_integer;
    requires requires { combine({wide}, {wide}); } || !requires { combine({narrow}, {narrow}); };
  }
struct Reduced<T, Combine> {
  static Combine& combine();
  using type = decltype(combine()(T(), T()));
};

template <class T>
concept MayBeNan = std::numeric_limits<T>::has_quiet_NaN;

/// `b` if it beats `a`. A NaN loses to every number, whichever side it is on.
template <class T>
T number_of(T a, T b, bool b_wins) {
  // NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself
  if constexpr (MayBeNan<T> && requires { a != a; }) b_wins = b_wins || a != a;
  return b_wins ? b : a;
}

/// In the order that both devices share.
template <class T, class Combine>
T reduce_block(T value, Combine combine) {
  const int size = native::kjit_block_size();
  const int id = native::kjit_local_id();
  if (native::kjit_is_gpu()) {
    for (int distance = warp / 2; distance > 0; distance /= 2) {
      const T other = shuffle<true>(value, distance);
      if (size % warp == 0 || id + distance < size) value = combine(value, other);
    }
    const Words<T>* parts = share_across_warps(value, id % warp == 0);
    value = parts[0].value();
    for (int w = 1; w * warp < size; ++w) value = combine(value, parts[w].value());
    return value;
  }
  T* values = gather_on_cpu(value);
  for (int first = 0; id == 0 && first < size; first += warp) {
    for (int distance = warp / 2; distance > 0; distance /= 2) {
      for (int i = first; i < first + distance && i + distance < size; ++i)
        values[i] = combine(values[i], values[i + distance]);
    }
    if (first > 0) values[0] = combine(values[0], values[first]);
  }
  return values[0];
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
  return block_reduce<S>(value, [](S a, S b) { return static_cast<S>(a + b); });
}

/// A NaN never replaces a number, so the result is a NaN only if every value is.
template <class T>
T block_min(T value) {
  return block_reduce(value, [](T a, T b) { return detail::number_of(a, b, bool(b < a)); });
}
template <class T>
T block_max(T value) {
  return block_reduce(value, [](T a, T b) { return detail::number_of(a, b, bool(a < b)); });
}

/// The sum over the threads up to this one, with it or without it.
template <class T, class S = typename detail::Sum<T>::type>
S block_scan(T value) {
  return detail::scan<S>(value).inclusive;
}
template <class T, class S = typename detail::Sum<T>::type>
S block_exclusive_scan(T value) {
  return detail::scan<S>(value).exclusive;
}

}  // namespace kjit

#undef KJIT_SHARED
