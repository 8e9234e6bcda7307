#pragma once

// Counter-based random numbers, for kernels and for the host. They are not for cryptography.

#include <cmath>
#include <cstdint>

#include "kjit/kernel/half.hpp"

namespace kjit {
namespace detail {

struct PhiloxWords {
  std::uint32_t first, second, third, fourth;
};

constexpr std::uint32_t low_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
constexpr std::uint32_t high_half(std::uint64_t value) { return low_half(value >> 32); }

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw. The counter is `block`, then `stream`.
constexpr PhiloxWords philox(std::uint64_t key, std::uint64_t stream, std::uint64_t block) {
  PhiloxWords words = {low_half(block), high_half(block), low_half(stream), high_half(stream)};
  std::uint32_t low_key = low_half(key);
  std::uint32_t high_key = high_half(key);
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t left = std::uint64_t{0xD2511F53} * words.first;
    const std::uint64_t right = std::uint64_t{0xCD9E8D57} * words.third;
    words = {high_half(right) ^ words.second ^ low_key, low_half(right),
             high_half(left) ^ words.fourth ^ high_key, low_half(left)};
    low_key += 0x9E3779B9U;
    high_key += 0xBB67AE85U;
  }
  return words;
}

template <class Type>
inline constexpr bool is_float_or_double = false;
template <>
inline constexpr bool is_float_or_double<float> = true;
template <>
inline constexpr bool is_float_or_double<double> = true;

}  // namespace detail

/// Each seed has 2^64 independent streams of 32-bit words; give each thread its own.
class Random {
 public:
  /// Starts `offset` words into the stream, at no extra cost.
  constexpr explicit Random(std::uint64_t seed, std::uint64_t stream = 0, std::uint64_t offset = 0)
      : seed_(seed),
        stream_(stream),
        offset_(offset),
        words_(detail::philox(seed, stream, offset / 4)) {}

  constexpr std::uint32_t bits() {
    const std::uint64_t place = offset_ % 4;
    if (place == 0 && started_) words_ = detail::philox(seed_, stream_, offset_ / 4);
    started_ = true;
    ++offset_;
    // Selects, as a variable index would push the generator into memory.
    const detail::PhiloxWords words = words_;
    const std::uint32_t even = place < 2 ? +words.first : +words.third;
    const std::uint32_t odd = place < 2 ? +words.second : +words.fourth;
    return place % 2 == 0 ? even : odd;
  }

  /// Two words, the low one first.
  constexpr std::uint64_t bits64() {
    const std::uint64_t low = bits();
    return std::uint64_t{bits()} << 32 | low;
  }

  /// The number of words before the next one, from which another generator can resume.
  constexpr std::uint64_t offset() const { return offset_; }

  /// In [0, 1), from two words for a double and else from one.
  template <class Type = float>
  constexpr Type uniform() {
    static_assert(detail::is_float_or_double<Type> || detail::ShortFloat<Type>,
                  "uniform and normal give a floating-point number; for an integer use below(n)");
    if constexpr (detail::ShortFloat<Type>) {
      // Only as many bits as the type holds, or the number could round up to 1.
      constexpr int digits = detail::short_float_digits<Type>;
      return static_cast<float>(bits() >> (32 - digits)) / static_cast<float>(1 << digits);
    } else if constexpr (sizeof(Type) == 4) {
      return static_cast<Type>(bits() >> 8) * 0x1p-24F;
    } else {
      return static_cast<Type>(bits64() >> 11) * 0x1p-53;
    }
  }

  /// In [low, high). The explicit fma rounds alike on every device.
  template <class Type>
  Type uniform(Type low, Type high) {
    using Wide = decltype(high - low);
    const Type value = std::fma(uniform<Wide>(), high - low, static_cast<Wide>(low));
    return value < high ? value : low;
  }

  /// An integer in [0, count), without bias; 0 if there is none.
  template <class Type>
  constexpr Type below(Type count) {
    static_assert(
        requires { count % 2; }, "below takes an integer; for a fraction use uniform(low, high)");
    if (count < 1) return 0;
    const auto range = static_cast<std::uint64_t>(count);
    if (range >> 32 != 0) {
      const std::uint64_t excess = (0 - range) % range;
      std::uint64_t drawn = bits64();
      while (drawn < excess) drawn = bits64();
      return static_cast<Type>(drawn % range);
    }
    // Lemire's method, which seldom needs its division.
    const std::uint32_t narrow = detail::low_half(range);
    std::uint64_t scaled = range * bits();
    while (detail::low_half(scaled) < narrow && detail::low_half(scaled) < (0U - narrow) % narrow)
      scaled = range * bits();
    return static_cast<Type>(scaled >> 32);
  }

  /// Of mean 0 and variance 1, from two uniform numbers by the Box-Muller transform.
  template <class Type = float>
  Type normal() {
    using Wide = decltype(+Type());
    const Wide radius = std::sqrt(-2 * std::log(1 - uniform<Wide>()));
    return radius * std::cos(static_cast<Wide>(6.283185307179586) * uniform<Wide>());
  }

 private:
  std::uint64_t seed_;
  std::uint64_t stream_;
  std::uint64_t offset_;
  detail::PhiloxWords words_;
  bool started_ = false;
};

/// Word number `counter` of the seed's stream 0.
constexpr std::uint32_t random_bits(std::uint64_t seed, std::uint64_t counter) {
  return Random(seed, 0, counter).bits();
}

}  // namespace kjit
