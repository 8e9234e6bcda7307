#include "compiler/worker/ir/recompute.hpp"

namespace kjit::ir {
namespace {

bool is_pure_step(const Instruction& step) {
  if (const auto* load = dyn_cast<LoadInst>(&step))
    return load->isSimple() &&
           isa<Argument>(load->getPointerOperand()->stripInBoundsConstantOffsets());
  if (const auto* call = dyn_cast<CallInst>(&step))
    return callee_name(call) == "kjit_locate" || call->doesNotAccessMemory();
  return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst,
             FreezeInst>(step);
}

/// A branch may have been all that kept the divisor from these values.
Value* harmless_divisor(Builder& builder, const Instruction& division) {
  Value* divisor = division.getOperand(1);
  Type* type = divisor->getType();
  Value* traps = builder.CreateIsNull(divisor);
  if (is_contained({Instruction::SDiv, Instruction::SRem}, division.getOpcode())) {
    Value* least = builder.getInt(APInt::getSignedMinValue(type->getIntegerBitWidth()));
    Value* is_least = builder.CreateICmpEQ(division.getOperand(0), least);
    Value* negates = builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
    traps = builder.CreateOr(traps, builder.CreateAnd(is_least, negates));
  }
  return builder.CreateSelect(traps, ConstantInt::get(type, 1), divisor);
}

Value* recompute(Builder& builder, Value* value, DenseMap<Value*, Value*>& copies,
                 function_ref<Value*(const Instruction&)> stand_in) {
  if (const auto* parameter = dyn_cast<Argument>(value))
    return builder.GetInsertBlock()->getParent()->getArg(parameter->getArgNo());
  const auto* step = dyn_cast<Instruction>(value);
  if (step == nullptr) return value;
  if (Value* known = copies.lookup(value)) return known;
  if (Value* other = stand_in ? stand_in(*step) : nullptr) return other;
  Instruction* copy = step->clone();
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUnknownNonDebugMetadata();
  copy->setDebugLoc(builder.getCurrentDebugLocation());
  for (Use& operand : copy->operands()) operand.set(recompute(builder, operand, copies, stand_in));
  if (copy->isIntDivRem()) copy->setOperand(1, harmless_divisor(builder, *copy));
  return copies[value] = builder.Insert(copy, step->getName());
}

}  // namespace

bool tells_position(const Instruction& instruction) {
  return is_contained({"kjit_thread_id", "kjit_thread_position", "kjit_local_id",
                       "kjit_local_position", "kjit_block_id", "kjit_block_position"},
                      callee_name(&instruction));
}

SetVector<const Value*> computed_from(Function& thread,
                                      function_ref<bool(const Instruction&)> is_seed,
                                      function_ref<bool(const Use&)> stops) {
  SetVector<const Value*> found;
  for (const Instruction& each : instructions(thread)) {
    if (is_seed(each)) found.insert(&each);
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const Use& use : found[i]->uses()) {
      if (!stops || !stops(use)) found.insert(use.getUser());
    }
  }
  return found;
}

bool is_recomputable(const Value* value) {
  constexpr std::size_t most_steps = 200;
  SetVector<const Value*> parts;
  parts.insert(value);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto* step = dyn_cast<Instruction>(parts[i]);
    if (step == nullptr) continue;
    if (!is_pure_step(*step) || i > most_steps) return false;
    parts.insert(step->value_op_begin(), step->value_op_end());
  }
  return true;
}

Value* recompute(Builder& builder, Value* value,
                 function_ref<Value*(const Instruction&)> stand_in) {
  DenseMap<Value*, Value*> copies;
  return recompute(builder, value, copies, stand_in);
}

}  // namespace kjit::ir
