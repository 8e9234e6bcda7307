#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kjit/parameter.hpp"

// Asks NVRTC for a plain CUDA kernel's parameter types; see headers/kjit_reflection.h.
namespace kjit {

/// The name expression whose symbol describes that kernel.
std::string probe_for(std::string_view kernel);

bool is_probe(std::string_view symbol);

/// Reads that symbol.
std::vector<Parameter> read_probe(const std::string& symbol);

/// Reads a demangled `__kjit_list<...>`.
std::vector<Parameter> read_parameter_list(std::string_view list);

}  // namespace kjit
