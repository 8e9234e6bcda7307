#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kjit/parameter.hpp"

// Asks NVRTC for a plain CUDA kernel's parameter types; see headers/kjit_reflection.h.
namespace kjit {

/// The name expression whose symbol describes the kernel that `address` points to.
std::string probe_for(std::string_view address);

/// Reads that symbol.
std::vector<Parameter> read_probe(const std::string& symbol);

}  // namespace kjit
