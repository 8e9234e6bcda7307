#pragma once

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/ir/simplifier.hpp"

namespace kjit::ir {

/// The Views of a kernel that may be Reductions. Where two of a View's atomics may meet at one
/// address they do the same operation, so their order does not matter. Nothing else in the kernel
/// can reach the View, so no thread can tell when they happen.
std::vector<Reduction> find_reductions(const LoweredKernel& kernel, Simplifier& simplifier);

}  // namespace kjit::ir
