#pragma once

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/frontend/calls.hpp"

namespace kjit {

/// Sets a kernel's `traits` and `natives` from all that it reaches, and reports what does not fit
/// together.
///
///   [[kjit::kernel]] void k() { kjit::barrier(); }   error: ... needs [[kjit::block]]
void find_traits(const clang::FunctionDecl& function, CallGraph& calls, LoweredKernel& kernel);

}  // namespace kjit
