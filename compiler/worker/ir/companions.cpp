#include "compiler/worker/ir/companions.hpp"

namespace kjit::ir {

Value* Companions::of(Value* value) {
  const bool is_outermost = !std::exchange(is_busy_, true);
  Value* companion = made_.lookup(value);
  if (companion == nullptr) {
    companion = make(value);
    made_[value] = companion;
  }
  if (!is_outermost) return companion;
  // A loop leads back to its phis, so they are filled in only once all else exists.
  while (!unfilled_.empty()) {
    const auto [phi, own] = unfilled_.pop_back_val();
    for (unsigned i = 0; i < phi->getNumIncomingValues(); ++i)
      own->addIncoming(of(phi->getIncomingValue(i)), phi->getIncomingBlock(i));
  }
  is_busy_ = false;
  return companion;
}

Value* Companions::make(Value* value) {
  Builder builder(function_->getContext());
  if (auto* instruction = dyn_cast<Instruction>(value)) {
    builder.SetInsertPoint(instruction->getInsertionPointAfterDef().value());
    builder.SetCurrentDebugLocation(instruction->getDebugLoc());
  } else {
    builder.SetInsertPointPastAllocas(function_);
  }
  if (Value* made = make_(builder, *value)) return made;
  auto* phi = cast<PHINode>(value);
  PHINode* own = Builder(phi).CreatePHI(type_ != nullptr ? type_ : phi->getType(),
                                        phi->getNumIncomingValues());
  unfilled_.emplace_back(phi, own);
  return own;
}

DenseSet<Value*> downstream_of(ArrayRef<Instruction*> seeds,
                               function_ref<bool(const Instruction&)> passes) {
  DenseSet<Value*> found(seeds.begin(), seeds.end());
  for (SmallVector<Instruction*> rest(seeds); !rest.empty();) {
    for (User* user : rest.pop_back_val()->users()) {
      auto* next = cast<Instruction>(user);
      if (passes(*next) && found.insert(next).second) rest.push_back(next);
    }
  }
  return found;
}

}  // namespace kjit::ir
