#pragma once

#include <array>
#include <string>

#include "kjit/parameter.hpp"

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
inline constexpr std::array reals = {of_half, of_bfloat16, of_float, of_double};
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

/// The map of any type. `of_struct` serves for an ordinary struct.
MemberMap members_in(DType type, const MemberMap& of_struct = {});

bool has_reals(const MemberMap& members);

/// Keeps only the first letter of each floating-point number.
///
///     ffffffffi___   f___f_______
MemberMap starts_in(const MemberMap& members);

/// Whether it is an array that holds floating-point numbers.
inline bool may_have_gradient(const Parameter& leaf, const MemberMap& of_struct) {
  return leaf.kind != Parameter::Kind::value && has_reals(members_in(leaf.dtype, of_struct));
}

}  // namespace kjit
