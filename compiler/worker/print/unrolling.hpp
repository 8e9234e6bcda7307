#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include <string>

namespace kjit::print {

/// The user's pragma for the loop, or one that keeps a local array in registers; else empty.
std::string unroll_pragma(const llvm::Loop& loop, llvm::ScalarEvolution& evolution);

}  // namespace kjit::print
