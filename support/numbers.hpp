#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <tuple>

#include "kjit/dtype.hpp"

// The number types, and the one rule for converting between them. It is all inline, so that the
// tools, which link only the public API, share it.
namespace kjit {

template <class T>
struct NumberType {
  std::string_view numpy_name;
};

inline constexpr std::tuple number_types = {NumberType<bool>{"bool"},
                                            NumberType<std::int8_t>{"int8"},
                                            NumberType<std::int16_t>{"int16"},
                                            NumberType<std::int32_t>{"int32"},
                                            NumberType<std::int64_t>{"int64"},
                                            NumberType<std::uint8_t>{"uint8"},
                                            NumberType<std::uint16_t>{"uint16"},
                                            NumberType<std::uint32_t>{"uint32"},
                                            NumberType<std::uint64_t>{"uint64"},
                                            NumberType<Half>{"float16"},
                                            NumberType<BFloat16>{"bfloat16"},
                                            NumberType<fp8_e4m3>{"float8_e4m3fn"},
                                            NumberType<fp8_e5m2>{"float8_e5m2"},
                                            NumberType<float>{"float32"},
                                            NumberType<double>{"float64"},
                                            NumberType<std::complex<float>>{"complex64"},
                                            NumberType<std::complex<double>>{"complex128"}};

template <class T>
concept Complex = requires(T value) { value.imag(); };

/// Calls `function` with each NumberType.
template <class Function>
void for_each_number_type(Function function) {
  std::apply([&](auto... each) { (function(each), ...); }, number_types);
}

/// Calls `function` with the NumberType of `type`, and for a struct not at all.
template <class Function>
void with_number_type(DType type, Function function) {
  for_each_number_type([&]<class T>(NumberType<T> each) {
    if (type == dtype_of<T>()) function(each);
  });
}

inline bool is_number(DType type) {
  return type.kind() != DType::Kind::none && type.kind() != DType::Kind::opaque;
}

inline bool is_fp8(DType type) {
  return type.kind() == DType::Kind::fp8_e4m3 || type.kind() == DType::Kind::fp8_e5m2;
}

/// Holds every 64-bit integer and every double exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// Rounding to float and then to a narrower type must not round twice, so the first rounds to odd.
inline float round_to_odd(Exact value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isfinite(nearest) ||
      (std::bit_cast<std::uint32_t>(nearest) & 1U) != 0)
    return nearest;
  return std::nextafter(nearest, value > nearest ? HUGE_VALF : -HUGE_VALF);
}

/// A floating type takes any number, rounded, short of overflow; an integer type only a value that
/// it holds exactly.
template <class T>
std::optional<T> number_as(Exact value) {
  if constexpr (Complex<T>) {
    return number_as<typename T::value_type>(value);
  } else if constexpr (std::is_integral_v<T>) {
    const bool fits = value >= std::numeric_limits<T>::min() &&
                      value <= std::numeric_limits<T>::max() && static_cast<T>(value) == value;
    return fits ? std::optional(static_cast<T>(value)) : std::nullopt;
  } else if constexpr (sizeof(T) == 1) {
    // An fp8 saturates, which hides overflow. Half of the value rounds alike, and has room to grow.
    using Limits = std::numeric_limits<T>;
    if (std::isinf(value) && Limits::has_infinity)
      return std::bit_cast<T>(
          static_cast<std::uint8_t>(Limits::infinity().bits | (value < 0 ? 0x80U : 0U)));
    if (2 * std::abs(static_cast<float>(T(round_to_odd(value / 2)))) > Limits::max())
      return std::nullopt;
    return T(round_to_odd(value));
  } else {
    T result{};
    if constexpr (std::is_floating_point_v<T>) {
      result = static_cast<T>(value);
    } else {
      result = round_to_odd(value);
    }
    if (std::isinf(static_cast<double>(result)) && !std::isinf(value)) return std::nullopt;
    return result;
  }
}

}  // namespace kjit
