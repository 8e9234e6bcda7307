#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kjit/dtype.hpp"

// Reads what a C++ symbol says about a kernel.
namespace kjit {

struct Demangled {
  /// Qualified, with template arguments, and without anonymous namespaces: `ns::k<float, 4>`.
  std::string name;
  std::vector<std::string> parameters;
};

/// Nothing unless `symbol` is a mangled function name.
std::optional<Demangled> demangle(const std::string& symbol);

/// The same from a demangler's text.
std::optional<Demangled> split_function(std::string_view demangled);

/// {"a", "b<c, d>"} for `x<a, b<c, d> >`.
std::vector<std::string> template_arguments(std::string_view name);

/// `const float*` for the demangler's `float const*`.
std::string west_const(std::string_view type);

/// `ns::k<int>` for the template argument `&(void ns::k<int>(int*))`.
std::string function_in_address(std::string_view argument);

/// The symbol itself, unless it is mangled.
std::string demangle_variable(const std::string& symbol);

struct NamedType {
  DType dtype;
  /// See Parameter::equivalent.
  DType equivalent;
};

/// What a type's name tells of it, or of what it points to: enough for numbers, CUDA's half and
/// complex types among them. `DType()` for any other.
NamedType type_named(std::string_view type);

}  // namespace kjit
