#pragma once

#include <concepts>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>

#include "kjit/dtype.hpp"

namespace kjit {

/// A type among the arguments of `name_expression`.
template <class T>
inline constexpr std::type_identity<T> type{};

namespace detail {

/// The type's name in C++, with `__half` and `__nv_bfloat16` for kjit's own.
KJIT_API std::string spell_type(const std::type_info& identity);
KJIT_API std::string spell_type(DType type);

template <class T>
std::string spell(const T& value) {
  if constexpr (std::same_as<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::integral<T>) {
    if constexpr (std::same_as<T, decltype(+value)>) {
      const char* size = std::same_as<std::make_signed_t<T>, int>
                             ? ""
                             : (std::same_as<std::make_signed_t<T>, long> ? "L" : "LL");
      const std::string suffix = (std::is_unsigned_v<T> ? "U" : "") + std::string(size);
      // The least value is no literal, as its digits alone would not fit.
      const bool is_least = std::is_signed_v<T> && value == std::numeric_limits<T>::min();
      return is_least ? std::to_string(value + 1) + suffix + " - 1"
                      : std::to_string(value) + suffix;
    } else {
      return '(' + spell_type(typeid(std::type_identity<T>)) + ')' + std::to_string(+value);
    }
  } else if constexpr (std::is_enum_v<T>) {
    return '(' + spell_type(typeid(std::type_identity<T>)) + ')' +
           std::to_string(+static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::same_as<T, DType>) {
    return spell_type(value);
  } else if constexpr (std::convertible_to<T, std::string_view>) {
    return std::string(std::string_view(value));
  } else {
    return spell_type(typeid(std::type_identity<typename T::type>));
  }
}

}  // namespace detail

/// Builds the name of a plain CUDA template's instantiation. The template arguments come first,
/// then the others: integers, bools, enums, DTypes, `kjit::type<T>`, and text, which goes as it is.
/// A value keeps its type: `4U` gives `4U`.
///
///     name_expression<float>("predict", 4, true)           predict<float, 4, true>
///     name_expression("root", 2, kjit::type<const int*>)   root<2, int const*>
template <class... Types, class... Values>
std::string name_expression(std::string_view name, const Values&... values) {
  std::string arguments;
  ((arguments += ", " + detail::spell(type<Types>)), ...);
  ((arguments += ", " + detail::spell(values)), ...);
  return std::string(name) + '<' + arguments.erase(0, 2) + '>';
}

}  // namespace kjit
