#pragma once

#include <bit>
#include <cstdint>
#include <limits>

namespace kjit {

/// An 8-bit floating-point number on the host, with the bits of CUDA's `__nv_fp8_e4m3` or
/// `__nv_fp8_e5m2`. Use it as `kjit::fp8_e4m3` or `kjit::fp8_e5m2`. Plain CUDA kernels take it; the
/// dialect has no such type.
template <int ExponentBits>
  requires(ExponentBits == 4 || ExponentBits == 5)
struct Fp8 {
  /// The sign, the exponent and the fraction, from the highest bit.
  std::uint8_t bits;

  /// Leaves the bits uninitialised, as a `float` would be.
  Fp8() = default;
  /// Rounds to nearest even. As in CUDA, a value that is too large, infinity included, gives the
  /// largest finite one of its sign.
  constexpr Fp8(double value) : bits(narrow(value)) {}

  /// The exact value.
  constexpr operator float() const {
    const unsigned size = bits & 0x7fU;
    float value = std::numeric_limits<float>::quiet_NaN();
    if (size < (1U << fraction_bits)) {
      value = static_cast<float>(size) * static_cast<float>(least_normal / (1U << fraction_bits));
    } else if (size <= largest_bits) {
      value = std::bit_cast<float>((size << (23 - fraction_bits)) + ((127U - bias) << 23));
    } else if (ExponentBits == 5 && size == largest_bits + 1) {
      value = std::numeric_limits<float>::infinity();
    }
    return bits >= 0x80U ? -value : value;
  }

 private:
  static constexpr int fraction_bits = 7 - ExponentBits;
  static constexpr unsigned bias = ExponentBits == 4 ? 7 : 15;
  static constexpr unsigned largest_bits = ExponentBits == 4 ? 0x7e : 0x7b;
  static constexpr double largest = ExponentBits == 4 ? 448 : 57344;
  static constexpr double least_normal = ExponentBits == 4 ? 0x1p-6 : 0x1p-14;

  static constexpr std::uint8_t narrow(double value) {
    constexpr int dropped = 52 - fraction_bits;
    constexpr std::uint64_t one = 1;
    const auto all = std::bit_cast<std::uint64_t>(value);
    const std::uint64_t size = all & ~(one << 63);
    if (size > std::uint64_t{0x7ff} << 52) return 0x7f;
    const auto magnitude = std::bit_cast<double>(size);
    std::uint64_t result = largest_bits;
    if (magnitude < least_normal) {
      // Doubles next to this one are as far apart as the subnormals are, so the sum rounds.
      constexpr double base = least_normal * static_cast<double>(one << dropped);
      result = std::bit_cast<std::uint64_t>(magnitude + base) - std::bit_cast<std::uint64_t>(base);
    } else if (magnitude < largest) {
      const std::uint64_t rebiased = size - (std::uint64_t{1023 - bias} << 52);
      result = (rebiased + (one << (dropped - 1)) - 1 + ((size >> dropped) & 1U)) >> dropped;
    }
    return static_cast<std::uint8_t>(((all >> 56) & 0x80U) | result);
  }
};

/// Four bits of exponent and three of fraction. It reaches 448, and has NaN but no infinity.
using fp8_e4m3 = Fp8<4>;
/// Five bits of exponent and two of fraction. It reaches 57,344, and has NaN and infinity.
using fp8_e5m2 = Fp8<5>;

}  // namespace kjit

/// @cond
template <int ExponentBits>
struct std::numeric_limits<kjit::Fp8<ExponentBits>> : std::numeric_limits<float> {
  using Type = kjit::Fp8<ExponentBits>;
  static constexpr bool is_iec559 = false, has_infinity = ExponentBits == 5;
  static constexpr bool has_signaling_NaN = has_infinity;
  static constexpr int digits = 8 - ExponentBits, digits10 = 0, max_digits10 = has_infinity ? 2 : 3;
  static constexpr int min_exponent = has_infinity ? -13 : -5, max_exponent = has_infinity ? 16 : 9;
  static constexpr int min_exponent10 = has_infinity ? -4 : -1;
  static constexpr int max_exponent10 = has_infinity ? 4 : 2;
  static constexpr Type min() noexcept { return of(0x08, 0x04); }
  static constexpr Type max() noexcept { return of(0x7e, 0x7b); }
  static constexpr Type lowest() noexcept { return of(0xfe, 0xfb); }
  static constexpr Type epsilon() noexcept { return of(0x20, 0x34); }
  static constexpr Type round_error() noexcept { return of(0x30, 0x38); }
  static constexpr Type denorm_min() noexcept { return of(1, 1); }
  static constexpr Type infinity() noexcept { return of(0, 0x7c); }
  static constexpr Type quiet_NaN() noexcept { return of(0x7f, 0x7f); }
  static constexpr Type signaling_NaN() noexcept { return of(0, 0x7d); }

 private:
  static constexpr Type of(std::uint8_t e4m3, std::uint8_t e5m2) {
    return std::bit_cast<Type>(has_infinity ? e5m2 : e4m3);
  }
};
/// @endcond
