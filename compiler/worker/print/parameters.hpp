#pragma once

#include "compiler/worker/print/scope.hpp"

namespace kjit::print {

/// Declares a kernel's parameter, which in IR is a pointer to `bytes` bytes, and names what is
/// loaded from it. It is a struct of just those fields, so that NVRTC sees which of them are
/// pointers.
std::string declare_parameter(const Argument& parameter, std::uint64_t bytes,
                              std::uint64_t alignment, Names& names, Preamble& preamble);

}  // namespace kjit::print
