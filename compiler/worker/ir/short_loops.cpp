// Loops over the dimensions of a View or the elements of a vector would keep them in memory.

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include "compiler/worker/ir/simplifier.hpp"

namespace kjit::ir {

bool has_unroll_pragma(const Loop& loop) {
  return any_of(std::array{"llvm.loop.unroll.count", "llvm.loop.unroll.disable",
                           "llvm.loop.unroll.enable", "llvm.loop.unroll.full"},
                [&](const char* name) { return findOptionMDForLoop(&loop, name) != nullptr; });
}

bool unroll_short_loops(Function& function, FunctionAnalysisManager& analyses,
                        unsigned most_trips) {
  const unsigned most_tests = most_trips + 1;  // The last one ends the loop.
  constexpr std::size_t most_instructions = 1500;
  LoopInfo& loops = analyses.getResult<LoopAnalysis>(function);
  if (loops.empty()) return false;
  auto& evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  auto& dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  auto& assumptions = analyses.getResult<AssumptionAnalysis>(function);
  const auto unroll = [&](Loop* loop) {
    const unsigned tests = evolution.getSmallConstantMaxTripCount(loop);
    std::size_t size = 0;
    for (const BasicBlock* block : loop->blocks()) size += block->size();
    if (tests == 0 || tests > most_tests || size * tests > most_instructions ||
        has_unroll_pragma(*loop))
      return false;
    simplifyLoop(loop, &dominators, &loops, &evolution, &assumptions, nullptr, false);
    formLCSSARecursively(*loop->getOutermostLoop(), dominators, &loops, &evolution);
    return UnrollLoop(loop, {.Count = tests}, &loops, &evolution, &dominators, &assumptions,
                      &analyses.getResult<TargetIRAnalysis>(function), nullptr,
                      true) == LoopUnrollResult::FullyUnrolled;
  };
  bool has_unrolled = false;
  for (Loop* nest : to_vector(loops))
    has_unrolled |= any_of(reverse(nest->getLoopsInPreorder()), unroll);
  return has_unrolled;
}

}  // namespace kjit::ir
