#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>

#include "compiler/worker/ptx/passes.hpp"

namespace kjit::ptx {

std::vector<llvm::Function*> flatten(llvm::Function& kernel, ir::Simplifier& simplifier) {
  constexpr std::size_t most_copied_instructions = 20'000;
  std::vector<llvm::Function*> callees_first;
  {
    llvm::CallGraph graph(*kernel.getParent());
    for (auto group = llvm::scc_begin(graph[&kernel]); !group.isAtEnd(); ++group) {
      for (const llvm::CallGraphNode* node : *group) {
        llvm::Function* function = node->getFunction();
        if (function == nullptr || function->isDeclaration()) continue;
        if (group.hasCycle()) function->addFnAttr(llvm::Attribute::NoInline);
        callees_first.push_back(function);
      }
    }
  }
  std::vector<llvm::Function*> remaining = {&kernel};
  for (llvm::Function* function : callees_first) {
    simplifier.run(*function, "sroa<modify-cfg>,early-cse,simplifycfg,instsimplify,adce");
    if (function == &kernel) continue;
    if (std::size_t{function->getInstructionCount()} * (std::max(function->getNumUses(), 1U) - 1) >
        most_copied_instructions)
      function->addFnAttr(llvm::Attribute::NoInline);
    if (function->hasFnAttribute(llvm::Attribute::NoInline)) {
      remaining.push_back(function);
      continue;
    }
    for (llvm::User* call : llvm::to_vector(function->users()))
      ir::inline_call(*llvm::cast<llvm::CallInst>(call));
    function->eraseFromParent();
  }
  return remaining;
}

}  // namespace kjit::ptx
