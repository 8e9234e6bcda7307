#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

#include "compiler/worker/ir/lowering.hpp"

namespace kjit::ir {
namespace {

bool wants_full_unroll(const Loop& loop) {
  return findOptionMDForLoop(&loop, "llvm.loop.unroll.enable") != nullptr ||
         findOptionMDForLoop(&loop, "llvm.loop.unroll.full") != nullptr;
}

}  // namespace

std::vector<Remark> find_warnings(Function& thread, Simplifier& simplifier) {
  std::vector<Remark> warnings;
  if (thread.size() == 1) return warnings;
  simplifier.analyse(thread, [&](FunctionAnalysisManager& analyses) {
    for (const Loop* loop : analyses.getResult<LoopAnalysis>(thread).getLoopsInPreorder()) {
      if (!wants_full_unroll(*loop)) continue;
      auto& evolution = analyses.getResult<ScalarEvolutionAnalysis>(thread);
      // Unrolling the loop around it may make its count a constant.
      const Loop* outer = loop->getParentLoop();
      const unsigned most_trips = evolution.getSmallConstantMaxTripCount(loop);
      if ((outer != nullptr && wants_full_unroll(*outer)) ||
          (most_trips != 0 && most_trips <= 1U << 20))
        continue;
      warnings.push_back({users_place(loop->getStartLoc().get()),
                          "this loop cannot be unrolled fully, unless kjit::specialize makes its "
                          "count a constant; give the pragma a count"});
    }
  });
  return warnings;
}

}  // namespace kjit::ir
