#pragma once

#include "compiler/worker/ptx/instruction.hpp"

namespace kjit::ptx {

/// Takes a modifier such as `.lt`, for operands of that type.
llvm::CmpInst::Predicate take_relation(Instruction& op, DataType type);

}  // namespace kjit::ptx
