// Local variables that SROA leaves in memory, and that need not exist.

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

/// Adds what writes through `pointer`, users last. False if anything else uses it.
bool find_only_writes(Instruction& pointer, std::vector<Instruction*>& writes) {
  writes.push_back(&pointer);
  return all_of(pointer.uses(), [&](Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    if (isa<GetElementPtrInst>(user)) return find_only_writes(*user, writes);
    writes.push_back(user);
    return !user->isVolatile() && ((isa<MemIntrinsic>(user) && use.getOperandNo() == 0) ||
                                   (isa<StoreInst>(user) && use.getOperandNo() == 1));
  });
}

}  // namespace

bool drop_unread_locals(Function& function) {
  bool has_changed = false;
  for (AllocaInst* local : all_in<AllocaInst>(function)) {
    std::vector<Instruction*> writes;
    if (!find_only_writes(*local, writes)) continue;
    for (Instruction* each : reverse(writes)) each->eraseFromParent();
    has_changed = true;
  }
  return has_changed;
}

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
