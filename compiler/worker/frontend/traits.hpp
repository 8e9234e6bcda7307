#pragma once

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/frontend/reach.hpp"
#include "compiler/worker/frontend/reporter.hpp"

namespace kjit {

/// Sets a kernel's `traits` from all that it reaches, and reports what does not fit
/// together.
///
///   [[kjit::kernel]] void k() { kjit::barrier(); }   error: ... needs [[kjit::block]]
void find_traits(const clang::FunctionDecl& function, const std::vector<Reached>& reached,
                 Reporter& reporter, LoweredKernel& kernel);

}  // namespace kjit
