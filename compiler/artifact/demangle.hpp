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

/// {"a", "b<c, d>"} for `x<a, b<c, d> >`.
std::vector<std::string> template_arguments(std::string_view name);

/// `const float*` for the demangler's `float const*`.
std::string west_const(std::string_view type);

/// The number type that a CUDA struct stands for, such as `__half`; pointers to it count too.
std::optional<DType> cuda_number_type(std::string_view type);

}  // namespace kjit
