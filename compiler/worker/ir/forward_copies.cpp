// A table or a struct parameter that is indexed at run time would be copied by every thread.

#include <llvm/ADT/SetVector.h>

#include "compiler/worker/ir/simplifier.hpp"

namespace kjit::ir {
namespace {

/// The copy that fills `local`, if all else only reads it.
MemCpyInst* only_write_to(AllocaInst& local) {
  MemCpyInst* write = nullptr;
  SmallSetVector<Value*, 8> pointers;
  pointers.insert(&local);
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    for (Use& use : pointers[i]->uses()) {
      auto* copy = dyn_cast<MemCpyInst>(use.getUser());
      const auto* load = dyn_cast<LoadInst>(use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst>(use.getUser())) {
        pointers.insert(use.getUser());
      } else if (copy != nullptr && use.getOperandNo() == 0) {
        if (i != 0 || std::exchange(write, copy) != nullptr) return nullptr;
      } else if (copy == nullptr && (load == nullptr || !load->isSimple()) &&
                 !(isa<ICmpInst>(use.getUser()) && i != 0)) {
        return nullptr;
      }
    }
  }
  return write;
}

}  // namespace

bool forward_copies(Function& function) {
  const DataLayout& layout = function.getDataLayout();
  bool has_changed = false;
  for (AllocaInst* local : all_in<AllocaInst>(function)) {
    MemCpyInst* copy = only_write_to(*local);
    const auto* length = copy != nullptr ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
    if (length == nullptr || copy->isVolatile() ||
        TypeSize::getFixed(length->getZExtValue()) != local->getAllocationSize(layout))
      continue;
    Value* source = copy->getRawSource();
    auto* table = dyn_cast<GlobalVariable>(source);
    const auto* leaf = dyn_cast<Argument>(source);
    if (table != nullptr && table->isConstant() && table->hasGlobalUnnamedAddr()) {
      table->setAlignment(std::max(local->getAlign(), table->getAlign().valueOrOne()));
    } else if (leaf == nullptr || !leaf->hasAttribute(Attribute::ReadOnly) ||
               leaf->getParamAlign().valueOrOne() < local->getAlign()) {
      continue;
    }
    copy->eraseFromParent();
    replace(local, source);
    has_changed = true;
  }
  return has_changed;
}

}  // namespace kjit::ir
