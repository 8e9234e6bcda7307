#pragma once

#include "compiler/worker/frontend/kernels.hpp"
#include "compiler/worker/frontend/translation.hpp"

namespace kjit {

/// A function that takes a pointer to each leaf of the kernel's signature, and calls the kernel.
/// From here on, nothing depends on how the host's processor passes arguments.
llvm::Function& make_thread_function(const FoundKernel& kernel, Translation& translation);

}  // namespace kjit
