// What every source sees. It is parsed once, when kjit is built.

#include <complex>
#include <initializer_list>
#include <limits>

#include "kjit/kernel.hpp"
#include "kjit/kernel/fault.hpp"

// The natives that Clang's builtins can express.
namespace kjit::native {

template <class Word>
Word exchange_if(void* at, Word expected, Word desired) {
  __atomic_compare_exchange_n(static_cast<Word*>(at), &expected, desired, false, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  return expected;
}

template <class Signed, class Word>
Word change(int operation, void* at, Word value) {
  using detail::Atomic;
  auto* word = static_cast<Word*>(at);
  auto* number = static_cast<Signed*>(at);
  switch (static_cast<Atomic>(operation)) {
    case Atomic::add:
      return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
    case Atomic::exchange:
      return __atomic_exchange_n(word, value, __ATOMIC_RELAXED);
    case Atomic::bit_and:
      return __atomic_fetch_and(word, value, __ATOMIC_RELAXED);
    case Atomic::bit_or:
      return __atomic_fetch_or(word, value, __ATOMIC_RELAXED);
    case Atomic::bit_xor:
      return __atomic_fetch_xor(word, value, __ATOMIC_RELAXED);
    case Atomic::min:
      return __atomic_fetch_min(number, Signed(value), __ATOMIC_RELAXED);
    case Atomic::max:
      return __atomic_fetch_max(number, Signed(value), __ATOMIC_RELAXED);
    case Atomic::unsigned_min:
      return __atomic_fetch_min(word, value, __ATOMIC_RELAXED);
    default:
      return __atomic_fetch_max(word, value, __ATOMIC_RELAXED);
  }
}

/// Most values change nothing, and then only read.
template <class Real>
Real bound(void* at, Real value, bool is_max) {
  auto* word = static_cast<decltype(detail::bits_of(value))*>(at);
  for (auto bits = __atomic_load_n(word, __ATOMIC_RELAXED);;) {
    const auto old = __builtin_bit_cast(Real, bits);
    if (!(is_max ? old < value : value < old) ||
        __atomic_compare_exchange_n(word, &bits, detail::bits_of(value), false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
      return old;
  }
}

extern "C" {
inline float kjit_atomic_bound_float(void* at, float value, bool is_max) {
  return bound(at, value, is_max);
}
inline double kjit_atomic_bound_double(void* at, double value, bool is_max) {
  return bound(at, value, is_max);
}
inline unsigned short kjit_compare_exchange16(void* at, unsigned short old, unsigned short value) {
  return exchange_if(at, old, value);
}
inline unsigned kjit_compare_exchange32(void* at, unsigned old, unsigned value) {
  return exchange_if(at, old, value);
}
inline unsigned long kjit_compare_exchange64(void* at, unsigned long old, unsigned long value) {
  return exchange_if(at, old, value);
}
inline unsigned kjit_atomic32(int operation, void* at, unsigned value) {
  return change<int>(operation, at, value);
}
inline unsigned long kjit_atomic64(int operation, void* at, unsigned long value) {
  return change<long>(operation, at, value);
}
inline float kjit_atomic_add_float(void* at, float value) {
  return __atomic_fetch_add(static_cast<float*>(at), value, __ATOMIC_RELAXED);
}
inline double kjit_atomic_add_double(void* at, double value) {
  return __atomic_fetch_add(static_cast<double*>(at), value, __ATOMIC_RELAXED);
}
inline int kjit_popcount(unsigned long bits) { return __builtin_popcountl(bits); }
inline int kjit_leading_zeros(unsigned long bits) { return __builtin_clzg(bits, 64); }
inline unsigned long kjit_reverse_bits(unsigned long bits) { return __builtin_bitreverse64(bits); }
}

}  // namespace kjit::native

#include "kjit_adjoint.h"

// CUDA has these at global scope.
namespace kjit_library {
using kjit::rsqrt;
using kjit::sincos;
inline float rsqrtf(float x) { return kjit::rsqrt(x); }
inline void sincosf(float x, float* sine, float* cosine) { kjit::sincos(x, sine, cosine); }
}  // namespace kjit_library
