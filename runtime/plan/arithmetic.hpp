#pragma once

// How the whole-array algorithms add and order numbers, alike on every device. nvcc compiles this
// file too.

#include <cstdint>
#include <type_traits>

#include "kjit/fp8.hpp"
#include "kjit/kernel/abi.hpp"
#include "kjit/kernel/half.hpp"

namespace kjit::detail {

/// A `std::complex`, without its care for infinities.
template <class Real>
struct ComplexParts {
  Real real, imaginary;

  friend KJIT_ABI_FUNCTION ComplexParts operator+(ComplexParts a, ComplexParts b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
  }
  friend KJIT_ABI_FUNCTION ComplexParts operator*(ComplexParts a, ComplexParts b) {
    return {(a.real * b.real) - (a.imaginary * b.imaginary),
            (a.real * b.imaginary) + (a.imaginary * b.real)};
  }
};

/// Adds elements of type T as partial sums of type Wide. A signed integer is taken for unsigned.
template <class T>
struct Summing {
  using Element = T;
  using Wide = std::conditional_t<sizeof(T) >= 4, T,
                                  std::conditional_t<std::is_integral_v<T>, std::uint32_t, float>>;

  static KJIT_ABI_FUNCTION Wide identity() { return {}; }

  static KJIT_ABI_FUNCTION Wide widen(T element) {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<T, Half>) {
      float value = 0;
      asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(element.bits));
      return value;
    }
#endif
#if defined(__CUDA_ARCH__) && defined(KJIT_PORTABLE_PTX)
    // Or nvcc adds bytes with an instruction that the oldest GPUs lack.
    if constexpr (std::is_integral_v<T> && sizeof(T) < 4) {
      Wide value = element;
      asm("" : "+r"(value));
      return value;
    }
#endif
    return static_cast<Wide>(element);
  }

  static KJIT_ABI_FUNCTION T narrow(Wide sum) {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<T, Half>) {
      Half element;
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(element.bits) : "f"(sum));
      return element;
    }
#endif
    return static_cast<T>(sum);
  }

  KJIT_ABI_FUNCTION Wide operator()(Wide a, Wide b) const {
    if constexpr (std::is_same_v<T, bool>) {
      return a | b;
    } else {
      return a + b;
    }
  }
};

/// What tells one type's order from another's of its size.
struct OrderFacts {
  /// Its sign bit, or 0.
  std::uint64_t sign = 0;
  /// For a floating-point type, the greatest bits that are no NaN; else 0.
  std::uint64_t greatest = 0;
};

/// Turns the bits of numbers into unsigned *keys* in the same order, and back. NaNs come last.
template <class Bits, bool IsReal>
struct Ordering {
  static constexpr auto last = static_cast<Bits>(~Bits{0});
  static constexpr auto top_bit = static_cast<Bits>(last - (last >> 1));

  explicit KJIT_ABI_FUNCTION Ordering(const OrderFacts& facts)
      : sign(static_cast<Bits>(facts.sign)), greatest(static_cast<Bits>(facts.greatest)) {}

  KJIT_ABI_FUNCTION Bits key_of(Bits bits) const {
    if (!IsReal) return static_cast<Bits>(bits ^ sign);
    // The negative NaNs, which would come first, wrap around to the end.
    return static_cast<Bits>((bits ^ (bits >= top_bit ? last : top_bit)) - nans_of_a_sign());
  }

  KJIT_ABI_FUNCTION Bits bits_of(Bits key) const {
    if (!IsReal) return static_cast<Bits>(key ^ sign);
    key = static_cast<Bits>(key + nans_of_a_sign());
    return static_cast<Bits>(key ^ (key >= top_bit ? top_bit : last));
  }

  /// The greatest key that is a number's.
  KJIT_ABI_FUNCTION Bits last_number() const {
    return IsReal ? static_cast<Bits>((2 * greatest) + 1) : last;
  }

  /// One key for the two zeros, and one for all NaNs.
  KJIT_ABI_FUNCTION Bits rank_of(Bits key) const {
    if (!IsReal) return key;
    return key > last_number() ? last : key == greatest ? static_cast<Bits>(key + 1) : key;
  }

  KJIT_ABI_FUNCTION Bits nans_of_a_sign() const {
    return static_cast<Bits>(top_bit - 1 - greatest);
  }

  Bits sign;
  Bits greatest;
};

/// Finds the least key. For a maximum, the numbers' keys are first turned around.
template <class Bits, bool IsReal>
struct Bounding {
  using Element = Bits;
  using Wide = std::conditional_t<sizeof(Bits) >= 4, Bits, std::uint32_t>;

  KJIT_ABI_FUNCTION Bounding(const OrderFacts& facts, bool is_maximum)
      : ordering(facts),
        turn(!is_maximum ? Bits{0}
             : IsReal    ? ordering.top_bit
                         : ordering.last) {}

  static KJIT_ABI_FUNCTION Wide identity() { return Ordering<Bits, IsReal>::last; }
  KJIT_ABI_FUNCTION Wide widen(Bits bits) const {
    return ordering.key_of(static_cast<Bits>(bits ^ turn));
  }
  KJIT_ABI_FUNCTION Bits narrow(Wide key) const {
    return static_cast<Bits>(ordering.bits_of(static_cast<Bits>(key)) ^ turn);
  }
  KJIT_ABI_FUNCTION Wide operator()(Wide a, Wide b) const { return b < a ? b : a; }

  Ordering<Bits, IsReal> ordering;
  Bits turn;
};

/// A sort goes through its keys from the lowest byte to the highest.
inline constexpr int digit_bits = 8;
inline constexpr int digit_count = 1 << digit_bits;

}  // namespace kjit::detail
