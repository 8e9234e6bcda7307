#pragma once

#include "runtime/backend/backend.hpp"

namespace kjit::detail {

/// Gives the variables of a PTX module their memory and their first values. The library has no
/// functions: each kernel is translated and loaded alone. Throws LoadError and OutOfMemoryError.
std::unique_ptr<Library> load_ptx_variables(const Artifact& artifact, const std::string& name);

}  // namespace kjit::detail
