#pragma once

#include "compiler/artifact/artifact.hpp"
#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// For KernelTraits::usage. Where an address cannot be followed, the memory may be read and
/// written.
std::vector<ArrayUse> find_usage(Function& thread, const std::vector<Parameter>& leaves);

}  // namespace kjit::ir
