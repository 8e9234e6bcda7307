#pragma once

#include "compiler/worker/ir/refusal.hpp"
#include "compiler/worker/print/expressions.hpp"

// What CUDA has in place of each intrinsic, native and atomic operation.
namespace kjit::print {

/// Each throws CompileError for what CUDA lacks.
std::string spell_call(const CallInst& call, Expressions& expressions);
std::string spell_atomic(const Instruction& atomic, Expressions& expressions);

/// The first thing in a kernel's IR that CUDA lacks, while its line is still known.
std::optional<ir::Remark> find_unprintable(const Function& thread);

}  // namespace kjit::print
