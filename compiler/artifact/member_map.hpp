#pragma once

#include <string>

#include "kjit/dtype.hpp"

namespace kjit {

/// What a type is made of, as one letter for each byte. Empty where that is not known.
///
///     struct { float x; char tag; }   ffffi___
using MemberMap = std::string;

namespace member {
inline constexpr char of_half = 'h';
inline constexpr char of_bfloat16 = 'b';
inline constexpr char of_float = 'f';
inline constexpr char of_double = 'd';
/// Integers, addresses and all else.
inline constexpr char other = 'i';
inline constexpr char padding = '_';
}  // namespace member

/// The floating-point type that a letter stands for; else `DType()`.
constexpr DType real_type_of(char letter) {
  switch (letter) {
    case member::of_half:
      return dtype_of<Half>();
    case member::of_bfloat16:
      return dtype_of<BFloat16>();
    case member::of_float:
      return dtype_of<float>();
    case member::of_double:
      return dtype_of<double>();
    default:
      return {};
  }
}

}  // namespace kjit
