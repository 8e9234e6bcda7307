// Local variables that SROA leaves in memory, and that need not exist.

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>

#include "compiler/worker/ir/simplifier.hpp"

namespace kjit::ir {
namespace {

/// As a loop over the array does. Any other comparison could tell a copy from its original.
bool compares_within(const User& user, const AllocaInst& local) {
  if (!isa<ICmpInst>(user)) return false;
  SmallVector<const Value*> objects;
  for (const Value* side : user.operands()) getUnderlyingObjects(side, objects, nullptr, 0);
  return all_of(objects, [&](const Value* each) { return each == &local; });
}

/// The copy that fills `local`, if all else only reads it.
MemCpyInst* only_write_to(AllocaInst& local, std::vector<Instruction*>& reads) {
  MemCpyInst* write = nullptr;
  SmallSetVector<Value*, 8> pointers;
  pointers.insert(&local);
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    for (Use& use : pointers[i]->uses()) {
      auto* copy = dyn_cast<MemCpyInst>(use.getUser());
      auto* load = dyn_cast<LoadInst>(use.getUser());
      if (isa<GetElementPtrInst, PHINode, SelectInst>(use.getUser())) {
        pointers.insert(use.getUser());
      } else if (copy != nullptr && use.getOperandNo() == 0) {
        if (i != 0 || std::exchange(write, copy) != nullptr) return nullptr;
      } else if (copy != nullptr || (load != nullptr && load->isSimple())) {
        reads.push_back(cast<Instruction>(use.getUser()));
      } else if (!compares_within(*use.getUser(), local) &&
                 callee_name(use.getUser()) != "printf") {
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

bool split_chosen_copies(Function& function) {
  constexpr std::uint64_t most_words = 16;
  bool has_changed = false;
  for (MemCpyInst* copy : all_in<MemCpyInst>(function)) {
    const auto* length = dyn_cast<ConstantInt>(copy->getLength());
    if (length == nullptr || copy->isVolatile() || !isa<PHINode, SelectInst>(copy->getRawSource()))
      continue;
    const std::uint64_t bytes = length->getZExtValue();
    const Align word = commonAlignment(
        std::min({copy->getDestAlign().valueOrOne(), copy->getSourceAlign().valueOrOne()}), bytes);
    if (word.value() > 8 || bytes > most_words * word.value()) continue;
    Builder builder(copy);
    Type* type = builder.getIntNTy(static_cast<unsigned>(word.value() * 8));
    std::vector<Value*> words;
    for (std::uint64_t at = 0; at < bytes; at += word.value())
      words.push_back(
          builder.CreateAlignedLoad(type, at_offset(builder, copy->getRawSource(), at), word));
    for (std::size_t i = 0; i < words.size(); ++i)
      builder.CreateAlignedStore(words[i], at_offset(builder, copy->getRawDest(), i * word.value()),
                                 word);
    copy->eraseFromParent();
    has_changed = true;
  }
  return has_changed;
}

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
    std::vector<Instruction*> reads;
    MemCpyInst* copy = only_write_to(*local, reads);
    const auto* length = copy != nullptr ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
    if (length == nullptr || copy->isVolatile() ||
        TypeSize::getFixed(length->getZExtValue()) != local->getAllocationSize(layout))
      continue;
    Value* source = copy->getRawSource();
    std::int64_t offset = 0;
    Value* base = GetPointerBaseWithConstantOffset(source, offset, layout);
    auto* table = dyn_cast<GlobalVariable>(base);
    const auto* leaf = dyn_cast<Argument>(base);
    if (table != nullptr && table->isConstant() && table->hasGlobalUnnamedAddr()) {
      table->setAlignment(std::max(local->getAlign(), table->getAlign().valueOrOne()));
    } else if (leaf == nullptr || !leaf->hasAttribute(Attribute::ReadOnly)) {
      continue;
    }
    const Align known =
        commonAlignment(base->getPointerAlignment(layout), static_cast<std::uint64_t>(offset));
    for (Instruction* read : reads) {
      if (auto* load = dyn_cast<LoadInst>(read))
        load->setAlignment(std::min(load->getAlign(), known));
      if (auto* onward = dyn_cast<MemCpyInst>(read))
        onward->setSourceAlignment(std::min(onward->getSourceAlign().valueOrOne(), known));
    }
    Builder builder(local->getContext());
    builder.SetInsertPointPastAllocas(&function);
    source = at_offset(builder, base, static_cast<std::uint64_t>(offset));
    copy->eraseFromParent();
    replace(local, source);
    has_changed = true;
  }
  return has_changed;
}

}  // namespace kjit::ir
