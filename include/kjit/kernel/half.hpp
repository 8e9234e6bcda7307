#pragma once

#include <cstdint>
#include <limits>

#ifdef __KJIT__
#include "kjit/kernel/derivative.hpp"
#endif

namespace kjit {

#ifdef __KJIT__
namespace native {
extern "C" bool kjit_is_gpu();
extern "C" float kjit_from_half(unsigned short bits);
extern "C" unsigned short kjit_to_half(float value);
extern "C" unsigned short kjit_to_bfloat16(float value);
}  // namespace native
#define KJIT_ON_A_GPU(result) \
  if (!__builtin_is_constant_evaluated() && native::kjit_is_gpu()) return native::result
// A conversion works on bits, and has the derivative 1.
#define KJIT_CONVERTED(convert, value)                                                 \
  KJIT_IN_AN_ADJOINT return detail::attached(convert(detail::detached(value)), value); \
  return convert(value)
#else
#define KJIT_ON_A_GPU(result)
#define KJIT_CONVERTED(convert, value) return convert(value)
#endif

struct Half;
struct BFloat16;

namespace detail {
template <class T>
inline constexpr int short_float_digits = 0;
template <>
inline constexpr int short_float_digits<Half> = 11;
template <>
inline constexpr int short_float_digits<BFloat16> = 8;

template <class T>
concept ShortFloat = short_float_digits<T> != 0;
}  // namespace detail

/// Arithmetic is done in float, and rounds once, when it is stored.
// NOLINTBEGIN(bugprone-macro-parentheses): it is a type
#define KJIT_ASSIGNMENTS(Type)                                                                  \
  template <detail::ShortFloat Other>                                                           \
  constexpr Type& operator=(Other other) {                                                      \
    return *this = Type(static_cast<float>(other));                                             \
  }                                                                                             \
  constexpr Type& operator+=(float other) { return *this = static_cast<float>(*this) + other; } \
  constexpr Type& operator-=(float other) { return *this = static_cast<float>(*this) - other; } \
  constexpr Type& operator*=(float other) { return *this = static_cast<float>(*this) * other; } \
  constexpr Type& operator/=(float other) { return *this = static_cast<float>(*this) / other; }
// NOLINTEND(bugprone-macro-parentheses)

/// IEEE binary16. It converts to and from float, rounding to nearest even.
struct Half {
  std::uint16_t bits;

  Half() = default;
  constexpr Half(float value) : bits(narrow(value)) {}

  KJIT_ASSIGNMENTS(Half)

  constexpr operator float() const { KJIT_CONVERTED(widen, bits); }

 private:
  static constexpr std::uint32_t rebias = (127U - 15U) << 23;

  static constexpr float widen(std::uint16_t bits) {
    KJIT_ON_A_GPU(kjit_from_half(bits));
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t rest = bits & 0x7fffU;
    if (rest >= 0x7c00U) return __builtin_bit_cast(float, sign | 0x7f800000U | (rest << 13));
    if (rest >= 0x0400U) return __builtin_bit_cast(float, sign | ((rest << 13) + rebias));
    const float subnormal = static_cast<float>(rest) * 0x1p-24F;
    return sign != 0 ? -subnormal : subnormal;
  }

  static constexpr std::uint16_t narrow(float value) { KJIT_CONVERTED(rounded, value); }
  static constexpr std::uint16_t rounded(float value) {
    KJIT_ON_A_GPU(kjit_to_half(value));
    const auto all = __builtin_bit_cast(std::uint32_t, value);
    const std::uint32_t size = all & 0x7fffffffU;
    std::uint32_t result = 0;
    if (size > 0x7f800000U) {
      result = 0x7e00U;
    } else if (size >= 0x477ff000U) {  // 65,520 and up round to infinity.
      result = 0x7c00U;
    } else if (size >= 0x38800000U) {
      result = (size - rebias + 0xfffU + ((size >> 13) & 1U)) >> 13;
    } else {  // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the sum rounds.
      result =
          __builtin_bit_cast(std::uint32_t, __builtin_bit_cast(float, size) + 0.5F) - 0x3f000000U;
    }
    return static_cast<std::uint16_t>(((all >> 16) & 0x8000U) | result);
  }
};

/// The upper half of a float. It converts to and from float, rounding to nearest even.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  constexpr BFloat16(float value) : bits(narrow(value)) {}

  KJIT_ASSIGNMENTS(BFloat16)

  constexpr operator float() const { KJIT_CONVERTED(widen, bits); }

 private:
  static constexpr float widen(std::uint16_t bits) {
    return __builtin_bit_cast(float, std::uint32_t{bits} << 16);
  }

  static constexpr std::uint16_t narrow(float value) { KJIT_CONVERTED(rounded, value); }
  static constexpr std::uint16_t rounded(float value) {
    KJIT_ON_A_GPU(kjit_to_bfloat16(value));
    const auto all = __builtin_bit_cast(std::uint32_t, value);
    const bool is_nan = (all & 0x7fffffffU) > 0x7f800000U;
    return static_cast<std::uint16_t>(
        (is_nan ? all | 0x400000U : all + 0x7fffU + (all >> 16 & 1U)) >> 16);
  }
};

#undef KJIT_ON_A_GPU
#undef KJIT_CONVERTED
#undef KJIT_ASSIGNMENTS

using half = Half;
using bfloat16 = BFloat16;

// Templates, so that a program's own operators win.
template <detail::ShortFloat Type>
constexpr Type& operator++(Type& value) {
  return value += 1;
}
template <detail::ShortFloat Type>
constexpr Type& operator--(Type& value) {
  return value -= 1;
}
template <detail::ShortFloat Type>
constexpr Type operator++(Type& value, int) {
  const Type old = value;
  value += 1;
  return old;
}
template <detail::ShortFloat Type>
constexpr Type operator--(Type& value, int) {
  const Type old = value;
  value -= 1;
  return old;
}

}  // namespace kjit

namespace std {

/// Partial, so that a program's own specialisation wins.
template <class T>
  requires(kjit::detail::short_float_digits<T> != 0)
struct numeric_limits<T> : numeric_limits<float> {
  static constexpr int digits = kjit::detail::short_float_digits<T>;
  static constexpr bool is_iec559 = digits == 11;
  static constexpr int digits10 = is_iec559 ? 3 : 2, max_digits10 = digits10 + 2;
  static constexpr int min_exponent = is_iec559 ? -13 : -125, max_exponent = is_iec559 ? 16 : 128;
  static constexpr int min_exponent10 = is_iec559 ? -4 : -37, max_exponent10 = is_iec559 ? 4 : 38;
  static constexpr T min() noexcept { return of(0x0400, 0x0080); }
  static constexpr T max() noexcept { return of(0x7bff, 0x7f7f); }
  static constexpr T lowest() noexcept { return of(0xfbff, 0xff7f); }
  static constexpr T epsilon() noexcept { return of(0x1400, 0x3c00); }
  static constexpr T round_error() noexcept { return of(0x3800, 0x3f00); }
  static constexpr T denorm_min() noexcept { return of(1, 1); }
  static constexpr T infinity() noexcept { return of(0x7c00, 0x7f80); }
  static constexpr T quiet_NaN() noexcept { return of(0x7e00, 0x7fc0); }
  static constexpr T signaling_NaN() noexcept { return of(0x7d00, 0x7fa0); }

 private:
  static constexpr T of(std::uint16_t half, std::uint16_t bfloat) {
    T value{};
    value.bits = is_iec559 ? half : bfloat;
    return value;
  }
};

}  // namespace std
