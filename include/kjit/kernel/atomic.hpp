#pragma once

// Atomic operations on an element of a View, or a shared or module variable, of 2, 4 or 8 bytes.
// Each returns the old value. They are relaxed: they order no other access.

#include "kjit/kernel/half.hpp"
#include "kjit/kernel/matrix.hpp"

namespace kjit {

namespace native {
extern "C" unsigned short kjit_compare_exchange16(void* at, unsigned short expected,
                                                  unsigned short desired);
extern "C" unsigned kjit_compare_exchange32(void* at, unsigned expected, unsigned desired);
extern "C" unsigned long kjit_compare_exchange64(void* at, unsigned long expected,
                                                 unsigned long desired);
extern "C" unsigned kjit_atomic32(int operation, void* at, unsigned value);
extern "C" unsigned long kjit_atomic64(int operation, void* at, unsigned long value);
extern "C" float kjit_atomic_add_float(void* at, float value);
extern "C" double kjit_atomic_add_double(void* at, double value);
extern "C" float kjit_atomic_bound_float(void* at, float value, bool is_max);
extern "C" double kjit_atomic_bound_double(void* at, double value, bool is_max);
/// In an adjoint, an addition to a 16-bit number. It returns the old bits.
extern "C" unsigned short kjit_adds_short(void* at, float value, bool is_bfloat);
}  // namespace native

namespace detail {

/// The numbers are known to `kjit_atomic32` and `kjit_atomic64`.
enum class Atomic { add, exchange, bit_and, bit_or, bit_xor, min, max, unsigned_min, unsigned_max };

/// Only the target decides an operation's type.
template <class T>
struct Operand {
  using type = T;
};
template <class T>
struct Operand<const T> {
  static_assert(sizeof(T) == 0, "an atomic operation needs a writable target, not a View<const T>");
  using type = T;
};
template <class T>
using OperandOf = typename Operand<T>::type;

template <class T>
concept WholeNumber =
    requires(T value) { value % value; } && !requires(int T::* member) { member; };

template <class T>
auto bits_of(T value) {
  static_assert(sizeof(T) == 2 || sizeof(T) == 4 || sizeof(T) == 8,
                "atomic operations take types of 2, 4 or 8 bytes");
  if constexpr (sizeof(T) == 2) {
    return __builtin_bit_cast(unsigned short, value);
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bit_cast(unsigned, value);
  } else if constexpr (sizeof(T) == 8) {
    return __builtin_bit_cast(unsigned long, value);
  }
}

template <class T>
T swap_if_same(T& target, T expected, T desired) {
  static_assert(alignof(T) == sizeof(T),
                "an atomic operation needs a type that is aligned to its size");
  const auto old = bits_of(expected);
  if constexpr (sizeof(T) == 2) {
    return __builtin_bit_cast(T, native::kjit_compare_exchange16(&target, old, bits_of(desired)));
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bit_cast(T, native::kjit_compare_exchange32(&target, old, bits_of(desired)));
  } else {
    return __builtin_bit_cast(T, native::kjit_compare_exchange64(&target, old, bits_of(desired)));
  }
}

/// One instruction for the integers that have one, and else `change` in a loop.
template <class T, class Change>
T atomically(Atomic operation, T& target, T value, Change change) {
  if constexpr (WholeNumber<T> && sizeof(T) == 4) {
    return static_cast<T>(
        native::kjit_atomic32(static_cast<int>(operation), &target, bits_of(value)));
  } else if constexpr (WholeNumber<T> && sizeof(T) == 8) {
    return static_cast<T>(
        native::kjit_atomic64(static_cast<int>(operation), &target, bits_of(value)));
  } else {
    for (T old = target;;) {
      const T seen = swap_if_same(target, old, static_cast<T>(change(old)));
      if (bits_of(seen) == bits_of(old)) return old;
      old = seen;
    }
  }
}

inline float add_atomically(float& target, float value) {
  return native::kjit_atomic_add_float(&target, value);
}
inline double add_atomically(double& target, double value) {
  return native::kjit_atomic_add_double(&target, value);
}

template <class T>
T add_atomically(T& target, T value);

/// A loop without a loop, so that the compiler sees each atomic, and whether its result is used.
template <int First, int End, class Step>
void for_each_part(Step step) {
  if constexpr (First + 1 == End) {
    step(First);
  } else {
    detail::for_each_part<First, (First + End) / 2>(step);
    detail::for_each_part<(First + End) / 2, End>(step);
  }
}

template <class T, int Size>
Vec<T, Size> add_atomically(Vec<T, Size>& target, Vec<T, Size> value) {
  detail::for_each_part<0, Size>(
      [&](int i) { value[i] = detail::add_atomically(target[i], value[i]); });
  return value;
}
template <class T, int Rows, int Columns>
Mat<T, Rows, Columns> add_atomically(Mat<T, Rows, Columns>& target, Mat<T, Rows, Columns> value) {
  detail::for_each_part<0, Rows>(
      [&](int r) { value[r] = detail::add_atomically(target[r], value[r]); });
  return value;
}

template <class T>
T add_atomically(T& target, T value) {
  if constexpr (requires { value.imag(); }) {  // A complex number's parts are added one by one.
    auto* parts = reinterpret_cast<typename T::value_type*>(&target);
    return {add_atomically(parts[0], value.real()), add_atomically(parts[1], value.imag())};
  } else {
#ifdef __KJIT__
    if constexpr (ShortFloat<T>) {
      KJIT_IN_AN_ADJOINT return __builtin_bit_cast(
          T, native::kjit_adds_short(&target, value, __is_same(T, BFloat16)));
    }
#endif
    return atomically(Atomic::add, target, value, [=](T old) { return old + value; });
  }
}

template <class T>
constexpr Atomic by_sign(Atomic if_signed, Atomic if_unsigned) {
  if constexpr (WholeNumber<T>) return static_cast<T>(-1) > 0 ? if_unsigned : if_signed;
  return if_signed;
}

template <bool IsMax, class T>
T bound_atomically(T& target, T value) {
  if constexpr (__is_same(T, float)) {
    return native::kjit_atomic_bound_float(&target, value, IsMax);
  } else if constexpr (__is_same(T, double)) {
    return native::kjit_atomic_bound_double(&target, value, IsMax);
  } else {
    constexpr Atomic operation = IsMax ? by_sign<T>(Atomic::max, Atomic::unsigned_max)
                                       : by_sign<T>(Atomic::min, Atomic::unsigned_min);
    return detail::atomically(operation, target, value, [=](T old) {
      return (IsMax ? old < value : value < old) ? value : old;
    });
  }
}

template <bool IsMax, class T, int Size>
Vec<T, Size> bound_atomically(Vec<T, Size>& target, Vec<T, Size> value) {
  detail::for_each_part<0, Size>(
      [&](int i) { value[i] = detail::bound_atomically<IsMax>(target[i], value[i]); });
  return value;
}

}  // namespace detail

/// A complex number, a Vec or a Mat is changed part by part.
template <class T>
T atomic_add(T& target, detail::OperandOf<T> value) {
  return detail::add_atomically(target, value);
}

template <class T>
T atomic_sub(T& target, detail::OperandOf<T> value) {
  return detail::add_atomically(target, static_cast<T>(-value));
}

/// A NaN never replaces a number.
template <class T>
T atomic_min(T& target, detail::OperandOf<T> value) {
  return detail::bound_atomically<false>(target, value);
}

template <class T>
T atomic_max(T& target, detail::OperandOf<T> value) {
  return detail::bound_atomically<true>(target, value);
}

template <class T>
T atomic_exchange(T& target, detail::OperandOf<T> value) {
  return detail::atomically(detail::Atomic::exchange, target, value, [=](T) { return value; });
}

/// Stores `desired` if the target has the very bits of `expected`.
template <class T>
T atomic_compare_exchange(T& target, detail::OperandOf<T> expected, detail::OperandOf<T> desired) {
  return detail::swap_if_same(target, expected, desired);
}

template <class T>
T atomic_and(T& target, detail::OperandOf<T> value) {
  return detail::atomically(detail::Atomic::bit_and, target, value,
                            [=](T old) { return old & value; });
}

template <class T>
T atomic_or(T& target, detail::OperandOf<T> value) {
  return detail::atomically(detail::Atomic::bit_or, target, value,
                            [=](T old) { return old | value; });
}

template <class T>
T atomic_xor(T& target, detail::OperandOf<T> value) {
  return detail::atomically(detail::Atomic::bit_xor, target, value,
                            [=](T old) { return old ^ value; });
}

}  // namespace kjit
