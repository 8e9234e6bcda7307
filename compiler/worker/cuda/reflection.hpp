#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kjit/parameter.hpp"

// Asks a compiler for the types of a plain CUDA kernel or variable; see headers/kjit_reflection.h.
namespace kjit {

struct Description {
  bool is_known = false;
  bool is_variable = false;
  /// For a variable, one: a pointer to its elements.
  std::vector<Parameter> parameters{};
};

/// The expression for the address of what `name` names. A cast that picks an overload is one
/// already.
std::string address_of(std::string_view name);

/// The name expression whose symbol describes that kernel or variable.
std::string probe_for(std::string_view name);

bool is_probe(std::string_view symbol);

/// Reads that symbol.
Description read_probe(const std::string& symbol);

/// Reads a demangled `__kjit_list<...>` or `__kjit_variable<...>`.
Description read_description(std::string_view list);

/// The symbol itself if it is not mangled. Unlike the C++ library's demangler, this takes names of
/// any length.
std::string demangled(const std::string& symbol);

/// The same for a function, without its parameters.
std::string function_name_of(const std::string& symbol);

}  // namespace kjit
