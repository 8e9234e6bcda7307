#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/worker/ptx/passes.hpp"

namespace kjit::ptx {

void split_off_guard(llvm::Function& kernel, bool may_split) {
  Builder builder(kernel.getContext());
  auto* guard = llvm::Function::Create(
      llvm::FunctionType::get(builder.getInt32Ty(), kernel.getFunctionType()->params(), false),
      llvm::Function::ExternalLinkage, "kjit_guard", kernel.getParent());
  builder.SetInsertPoint(llvm::BasicBlock::Create(kernel.getContext(), "", guard));
  llvm::BasicBlock& entry = kernel.getEntryBlock();
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(entry.getTerminator());
  const auto returns = [&](unsigned side) {
    return llvm::isa<llvm::ReturnInst>(branch->getSuccessor(side)->front());
  };
  if (!may_split || branch == nullptr || !branch->isConditional() || returns(0) == returns(1) ||
      llvm::any_of(entry,
                   [](const llvm::Instruction& each) { return each.mayHaveSideEffects(); })) {
    builder.CreateRet(builder.getInt32(1));
    return;
  }
  llvm::ValueToValueMapTy copies;
  for (llvm::Argument& each : kernel.args()) copies[&each] = guard->getArg(each.getArgNo());
  for (llvm::Instruction& each : llvm::make_range(entry.begin(), branch->getIterator())) {
    llvm::Instruction* copy = builder.Insert(each.clone());
    llvm::RemapInstruction(copy, copies, llvm::RF_NoModuleLevelChanges);
    copies[&each] = copy;
  }
  Value* passing = builder.getInt1(returns(1));
  builder.CreateRet(builder.CreateZExt(
      builder.CreateICmpEQ(llvm::MapValue(branch->getCondition(), copies), passing),
      builder.getInt32Ty()));
  branch->setCondition(passing);
}

}  // namespace kjit::ptx
