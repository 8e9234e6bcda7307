#include "run_types.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <kjit/error.hpp>

#include "support/numbers.hpp"

namespace tools {
namespace {

using kjit::DType;
using kjit::dtype_of;
using kjit::NumberType;

std::string_view unqualified(std::string_view name) {
  for (const std::string_view prefix : {"std::", "kjit::"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

DType parse_number_type(std::string_view text) {
  static constexpr std::array aliases = {
      std::pair("char", dtype_of<char>()),
      std::pair("unsigned", dtype_of<unsigned>()),
      std::pair("long long", dtype_of<long long>()),
      std::pair("unsigned long long", dtype_of<unsigned long long>()),
      std::pair("size_t", dtype_of<std::size_t>()),
      std::pair("ptrdiff_t", dtype_of<std::ptrdiff_t>()),
      std::pair("__half", dtype_of<kjit::Half>()),
      std::pair("__nv_bfloat16", dtype_of<kjit::BFloat16>()),
      std::pair("__nv_fp8_e4m3", dtype_of<kjit::fp8_e4m3>()),
      std::pair("__nv_fp8_e5m2", dtype_of<kjit::fp8_e5m2>())};
  const std::string_view name = unqualified(text);
  for (const auto& [alias, type] : aliases) {
    if (name == alias) return type;
  }
  DType found;
  std::string known;
  kjit::for_each_number_type([&]<class T>(NumberType<T> each) {
    const std::string numpy(each.numpy_name);
    if (name == numpy || name == numpy + "_t" || name == unqualified(dtype_of<T>().name()))
      found = dtype_of<T>();
    known += numpy + ", ";
  });
  if (found == DType())
    throw UsageError(fmt::format(
        "'{}' is not a type; use {}a C++ name, vec3, Vec<T,N> or Mat<T,R,C>", text, known));
  return found;
}

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

/// Removes the last of a template's arguments, and returns it as a size; 0 if it is not one.
int take_size(std::string_view& arguments) {
  const std::size_t comma = arguments.rfind(',');
  if (comma == std::string_view::npos) return 0;
  const std::string_view digits = trimmed(arguments.substr(comma + 1));
  arguments = trimmed(arguments.substr(0, comma));
  int size = 0;
  const char* const end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, size).ptr == end ? size : 0;
}

/// The type that one of the library's aliases stands for, such as `vec3i`; else `DType()`.
DType alias_named(std::string_view name) {
  for (const auto& [suffix, component] :
       {std::pair("", dtype_of<float>()), {"d", dtype_of<double>()}, {"i", dtype_of<int>()}}) {
    for (const int size : {2, 3, 4}) {
      if (name == fmt::format("vec{}{}", size, suffix)) return DType::vector(component, size);
      if (name == fmt::format("mat{}{}", size, suffix) && component != dtype_of<int>())
        return DType::matrix(component, size, size);
    }
  }
  return {};
}

}  // namespace

DType parse_type(std::string_view text) {
  const std::string_view name = unqualified(text);
  if (const DType alias = alias_named(name); alias != DType()) return alias;
  const bool is_matrix = name.starts_with("Mat<");
  if ((!is_matrix && !name.starts_with("Vec<")) || !name.ends_with('>'))
    return parse_number_type(text);
  std::string_view arguments = name.substr(4, name.size() - 5);
  const int columns = take_size(arguments);
  const int rows = is_matrix ? take_size(arguments) : 1;
  if (rows < 1 || columns < 1 || rows > DType::max_rows) {
    throw UsageError(
        fmt::format("'{}' is not a type; write one like Vec<float,5> or Mat<float,2,3>", text));
  }
  const DType component = parse_number_type(arguments);
  return is_matrix ? DType::matrix(component, rows, columns) : DType::vector(component, columns);
}

std::string type_text(DType type) {
  if (type.has_components()) {
    return fmt::format("{}<{}, {}>", type.rows() > 0 ? "Mat" : "Vec", type_text(type.component()),
                       fmt::join(inner_extents(type), ", "));
  }
  std::string text = type.name();
  with_number_type(type, [&](auto each) { text = each.numpy_name; });
  return text;
}

Extents inner_extents(DType type) {
  if (type.rows() > 0) return {type.rows(), type.columns()};
  return type.has_components() ? Extents{type.columns()} : Extents();
}

}  // namespace tools
