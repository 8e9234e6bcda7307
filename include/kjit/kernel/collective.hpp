#pragma once

// What the operations on blocks and on groups share. Both devices combine values in one order, so
// that they round alike: as a tree within each run of 32 threads, and then run by run.

#include <limits>

namespace kjit {

namespace native {
extern "C" bool kjit_is_gpu();
extern "C" int kjit_block_size();
extern "C" int kjit_local_id();
extern "C" void kjit_barrier();
/// On a GPU, the word of another of the `width` threads that this one is among.
extern "C" unsigned kjit_shuffle_down(unsigned mask, unsigned word, int distance, int width);
extern "C" unsigned kjit_shuffle_up(unsigned mask, unsigned word, int distance, int width);
extern "C" unsigned kjit_shuffle_from(unsigned mask, unsigned word, int lane, int width);
extern "C" unsigned kjit_ballot(unsigned mask, bool vote);
/// On the CPU, an array with that many bytes for each thread of the block.
extern "C" void* kjit_scratch(long bytes);
/// On the CPU, waits for the thread's group.
extern "C" void kjit_group_barrier(int width);
}  // namespace native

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

/// The lanes of a GPU's warp that are in this thread's group.
template <int Width>
unsigned group_mask() {
  return ~0U >> (warp - Width) << (native::kjit_local_id() & (warp - Width));
}

template <auto Native, int Width, class T>
T shuffle(T value, int where) {
  Words<T> words = Words<T>::of(value);
  for (unsigned& word : words.word) word = Native(group_mask<Width>(), word, where, Width);
  return words.value();
}

/// On the CPU, the values of a group, or for a Width of 0 of the block, side by side.
template <int Width, class T>
class Pooled {
 public:
  explicit Pooled(T value) {
    *own_ = value;
    meet();
  }

  /// The first thread calls `work` to turn all the values into results. Each gets its own.
  template <class Work>
  T turned_by(Work work) {
    if (lane() == 0) work(own_ - lane());
    meet();
    return *own_;
  }

  T of_lane(int other) {
    const T value = own_[other - lane()];
    meet();
    return value;
  }

 private:
  static int lane() { return native::kjit_local_id() & (Width - 1); }
  static void meet() { Width == 0 ? native::kjit_barrier() : native::kjit_group_barrier(Width); }

  T* own_ = static_cast<T*>(native::kjit_scratch(sizeof(T))) + native::kjit_local_id();
};

/// On a GPU. Only the group's first thread gets the result. The block may end in mid-group.
template <int Width, class T, class Combine>
T reduce_lanes(T value, Combine combine) {
  const int size = native::kjit_block_size();
  for (int distance = Width / 2; distance > 0; distance /= 2) {
    const T other = shuffle<native::kjit_shuffle_down, Width>(value, distance);
    if (size % Width == 0 || native::kjit_local_id() + distance < size)
      value = combine(value, other);
  }
  return value;
}

/// The same for up to Width values in memory, which it overwrites.
template <int Width, class T, class Combine>
T reduce_values(T* values, int count, Combine combine) {
  if constexpr (Width > 1) {
    constexpr int distance = Width / 2;
    for (int i = 0; i < distance; ++i) {
      if (i + distance < count) values[i] = combine(values[i], values[i + distance]);
    }
    return reduce_values<distance>(values, count, combine);
  }
  return values[0];
}

/// On a GPU, the sum over the group's threads up to this one.
template <int Width, class T>
T scan_lanes(T value) {
  for (int distance = 1; distance < Width; distance *= 2) {
    const T other = shuffle<native::kjit_shuffle_up, Width>(value, distance);
    if (native::kjit_local_id() % Width >= distance) value = static_cast<T>(other + value);
  }
  return value;
}

/// The same for values in memory.
template <class T>
void scan_values(T* values, int count) {
  for (int distance = 1; distance < count; distance *= 2) {
    for (int i = count - 1; i >= distance; --i)
      values[i] = static_cast<T>(values[i - distance] + values[i]);
  }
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

template <class T>
struct Add {
  T operator()(T a, T b) const { return static_cast<T>(a + b); }
};
template <class T>
struct Least {
  T operator()(T a, T b) const { return detail::number_of(a, b, bool(b < a)); }
};
template <class T>
struct Greatest {
  T operator()(T a, T b) const { return detail::number_of(a, b, bool(a < b)); }
};

}  // namespace detail
}  // namespace kjit
