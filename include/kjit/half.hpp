#pragma once

#include <bit>
#include <cstdint>

namespace kjit {

/// IEEE binary16 on the host: storage, with conversions that round to nearest even.
struct Half {
  std::uint16_t bits;

  Half() = default;
  constexpr Half(float value) : bits(narrow(value)) {}

  constexpr operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t rest = bits & 0x7fffU;
    if (rest >= 0x7c00U) return std::bit_cast<float>(sign | 0x7f800000U | (rest << 13));
    if (rest >= 0x0400U) return std::bit_cast<float>(sign | ((rest << 13) + rebias));
    const float subnormal = static_cast<float>(rest) * 0x1p-24F;
    return sign != 0 ? -subnormal : subnormal;
  }

 private:
  static constexpr std::uint32_t rebias = (127U - 15U) << 23;

  static constexpr std::uint16_t narrow(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = all & 0x7fffffffU;
    std::uint32_t result = 0;
    if (size > 0x7f800000U) {
      result = 0x7e00U;
    } else if (size >= 0x477ff000U) {  // 65,520 and up round to infinity.
      result = 0x7c00U;
    } else if (size >= 0x38800000U) {
      result = (size - rebias + 0xfffU + ((size >> 13) & 1U)) >> 13;
    } else {  // Floats next to 0.5 are 2^-24 apart, as subnormal halves are, so the sum rounds.
      result = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f000000U;
    }
    return static_cast<std::uint16_t>(((all >> 16) & 0x8000U) | result);
  }
};

/// The upper half of a float on the host: storage, with conversions that round to nearest even.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  constexpr BFloat16(float value) : bits(narrow(std::bit_cast<std::uint32_t>(value))) {}

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

 private:
  static constexpr std::uint16_t narrow(std::uint32_t all) {
    const bool is_nan = (all & 0x7fffffffU) > 0x7f800000U;
    return static_cast<std::uint16_t>(
        (is_nan ? all | 0x400000U : all + 0x7fffU + (all >> 16 & 1U)) >> 16);
  }
};

using half = Half;
using bfloat16 = BFloat16;

}  // namespace kjit
