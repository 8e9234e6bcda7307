#pragma once

// From a DType to the arithmetic of arithmetic.hpp.

#include "runtime/plan/arithmetic.hpp"
#include "support/numbers.hpp"

namespace kjit::detail {

template <std::size_t Bytes>
using UnsignedOf =
    std::tuple_element_t<std::countr_zero(Bytes),
                         std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>>;

/// Calls `function` with the Summing of a number type.
template <class Function>
void with_summing(DType type, Function function) {
  with_number_type(type, [&]<class T>(NumberType<T>) {
    if constexpr (Complex<T>) {
      function(Summing<ComplexParts<typename T::value_type>>());
    } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      function(Summing<std::make_unsigned_t<T>>());
    } else {
      function(Summing<T>());
    }
  });
}

/// The greatest value of a type, or the least.
template <class T>
constexpr T extreme_of(bool is_greatest) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::is_integer) {
    return is_greatest ? Limits::max() : Limits::lowest();
  } else {
    using Bits = UnsignedOf<sizeof(T)>;
    const auto bits =
        std::bit_cast<Bits>(Limits::has_infinity ? Limits::infinity() : Limits::max());
    return std::bit_cast<T>(
        static_cast<Bits>(is_greatest ? bits : bits | Ordering<Bits, true>::top_bit));
  }
}

/// For a number type that is not complex.
inline OrderFacts order_facts_of(DType type) {
  OrderFacts facts;
  with_number_type(type, [&]<class T>(NumberType<T>) {
    if constexpr (!Complex<T> && !std::is_unsigned_v<T>) {
      facts.sign = std::uint64_t{1} << ((8 * sizeof(T)) - 1);
      if (!std::is_integral_v<T>)
        facts.greatest = std::bit_cast<UnsignedOf<sizeof(T)>>(extreme_of<T>(true));
    }
  });
  return facts;
}

/// Calls `function` with its Ordering.
template <class Function>
void with_ordering(DType type, Function function) {
  with_number_type(type, [&]<class T>(NumberType<T>) {
    if constexpr (!Complex<T>)
      function(Ordering<UnsignedOf<sizeof(T)>, !std::is_integral_v<T>>(order_facts_of(type)));
  });
}

}  // namespace kjit::detail
