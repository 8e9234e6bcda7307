#include "compiler/worker/adjoint/recall.hpp"

namespace kjit::adjoint {

Recall::Recall(const Subject& subject, const Replay& replay, const LoopInfo& loops,
               const SweptLoops& swept)
    : subject_(&subject), replay_(&replay), loops_(&loops), swept_(&swept) {
  for (const BasicBlock& block : *subject.function) forward_.insert(&block);
}

Instruction* Recall::out_of_reach(Value* value) const {
  auto* instruction = dyn_cast<Instruction>(value);
  return instruction != nullptr && forward_.contains(instruction->getParent()) &&
                 !instruction->getParent()->isEntryBlock()
             ? instruction
             : nullptr;
}

const Loop* Recall::swept_around(const BasicBlock* block) const {
  const Loop* loop = loops_->getLoopFor(block);
  while (loop != nullptr && !swept_->contains(loop)) loop = loop->getParentLoop();
  return loop;
}

bool Recall::can_be_repeated(Instruction& value) const {
  if (isa<LoadInst>(value)) return replay_->lasting.contains(&value);
  if (is_contained({"kjit_locate", "kjit_resolve"}, callee_name(&value))) return true;
  const auto* call = dyn_cast<CallInst>(&value);
  return !isa<PHINode>(value) && !value.mayReadOrWriteMemory() &&
         (call == nullptr || !call->isConvergent());
}

Recall::Cost Recall::cost_of(Instruction& value) {
  constexpr unsigned deepest = 64;
  if (const auto known = costs_.find(&value); known != costs_.end()) return known->second;
  const bool is_in_loop = swept_around(value.getParent()) != nullptr;
  const Cost kept{0, is_in_loop};
  // Outside loops a variable is a register. Addresses are still computed again, as later passes
  // must see how an element is found.
  const bool is_worth_a_register =
      value.getType()->isFloatingPointTy() ||
      (isa<LoadInst>(value) &&
       !isa<Argument>(Path(value.getOperand(0), value.getDataLayout()).root));
  if (!can_be_repeated(value) || (!is_in_loop && is_worth_a_register)) return costs_[&value] = kept;
  Cost cost{1, false};
  for (Value* operand : value.operand_values()) {
    Instruction* part = out_of_reach(operand);
    if (part == nullptr) continue;
    const Cost own = cost_of(*part);
    cost = {std::max(cost.depth, own.depth + 1), cost.needs_saving || own.needs_saving};
  }
  const bool is_smaller_to_save = cost.needs_saving && value.getType()->isIntegerTy(1);
  return costs_[&value] = cost.depth > deepest || is_smaller_to_save ? kept : cost;
}

AllocaInst* Recall::variable_for(Instruction& value) {
  AllocaInst*& variable = variables_[&value];
  if (variable != nullptr) return variable;
  BasicBlock& entry = subject_->function->getEntryBlock();
  variable = Builder(&entry.front()).CreateAlloca(value.getType());
  Builder(entry.getTerminator()).CreateStore(Constant::getNullValue(value.getType()), variable);
  return variable;
}

Value* Recall::recalled(Builder& builder, Value* value, DenseMap<Value*, Value*>& known) {
  Instruction* original = out_of_reach(value);
  if (original == nullptr) return value;
  if (Value* made = known.lookup(value)) return made;
  if (cost_of(*original).depth == 0)
    return known[value] = builder.CreateLoad(value->getType(), variable_for(*original));
  Instruction* copy = original->clone();
  for (Use& operand : copy->operands()) operand.set(recalled(builder, operand, known));
  copy->insertBefore(&*builder.GetInsertPoint());
  return known[value] = copy;
}

void Recall::serve(ArrayRef<BasicBlock*> blocks) {
  // In the order of the code, so that `cost_of` never has far to go.
  if (costs_.empty()) {
    for (const auto& [loop, each] : *swept_) costs_[each.turn] = {};
    for (Instruction& each : instructions(*subject_->function)) {
      if (out_of_reach(&each) != nullptr) cost_of(each);
    }
  }
  std::vector<Instruction*> users;
  for (BasicBlock* block : blocks) append_range(users, make_pointer_range(*block));
  Builder builder(beginnings_[blocks.front()] = users.front());
  DenseMap<Value*, Value*> known;
  for (Instruction* user : users) {
    for (Use& operand : user->operands()) operand.set(recalled(builder, operand, known));
  }
}

std::vector<Frame> Recall::finish() {
  MapVector<const Loop*, Frame> frames;
  for (const auto& [value, variable] : variables_) {
    const Loop* loop = swept_around(value->getParent());
    if (loop != nullptr && swept_->lookup(loop).turn == value) {
      // It counts down by itself, and only a new run of its loop overwrites it.
      Builder builder(beginnings_[swept_->lookup(loop).undoing]);
      builder.CreateStore(
          builder.CreateSub(builder.CreateLoad(value->getType(), variable), builder.getInt64(1)),
          variable);
      loop = loop->getParentLoop();
    }
    if (loop != nullptr) frames[loop].variables.push_back(variable);
    Builder(value->getParent()->getTerminator()).CreateStore(value, variable);
  }
  std::vector<Frame> all;
  for (auto& [loop, frame] : frames) {
    frame.save_before = loop->getHeader()->getFirstNonPHI();
    frame.restore_before = beginnings_[swept_->lookup(loop).undoing];
    all.push_back(std::move(frame));
  }
  return all;
}

}  // namespace kjit::adjoint
