#include "compiler/worker/ir/operation.hpp"

#include <llvm/Transforms/Utils/LowerAtomic.h>

#include "compiler/worker/ir/natives.hpp"

namespace kjit::ir {
namespace {

/// Turns the order of negative numbers around. It is its own inverse.
Value* flip_if_negative(Builder& builder, Value* bits) {
  Value* sign = builder.CreateAShr(bits, bits->getType()->getIntegerBitWidth() - 1);
  return builder.CreateXor(bits, builder.CreateLShr(sign, 1));
}

}  // namespace

std::optional<Operation> Operation::of(const Instruction& instruction) {
  using Kind = AtomicRMWInst;
  if (!instruction.use_empty()) return std::nullopt;
  if (is_real_bound(callee_name(&instruction))) {
    const auto& call = cast<CallInst>(instruction);
    const auto* is_max = dyn_cast<ConstantInt>(call.getArgOperand(2));
    if (is_max == nullptr) return std::nullopt;
    return Operation(is_max->isOne() ? Kind::Max : Kind::Min, call.getType(),
                     call.getCalledFunction());
  }
  const auto* atomic = dyn_cast<AtomicRMWInst>(&instruction);
  if (atomic == nullptr || atomic->isVolatile() || isStrongerThanMonotonic(atomic->getOrdering()) ||
      !is_contained({32U, 64U}, atomic->getType()->getScalarSizeInBits()))
    return std::nullopt;
  Kind::BinOp kind = atomic->getOperation();
  if (kind == Kind::Sub) kind = Kind::Add;
  if (kind == Kind::FSub) kind = Kind::FAdd;
  if (!is_contained({Kind::Add, Kind::FAdd, Kind::And, Kind::Or, Kind::Xor, Kind::Min, Kind::Max,
                     Kind::UMin, Kind::UMax},
                    kind))
    return std::nullopt;
  return Operation(kind, atomic->getType());
}

Value* Operation::operand_of(Builder& builder, Instruction& atomic) {
  Value* value = atomic.getOperand(1);
  const auto* change = dyn_cast<AtomicRMWInst>(&atomic);
  if (change == nullptr) return value;
  if (change->getOperation() == AtomicRMWInst::Sub) return builder.CreateNeg(value);
  return change->getOperation() == AtomicRMWInst::FSub ? builder.CreateFNeg(value) : value;
}

Value* Operation::to_partial(Builder& builder, Value* value) const {
  if (real_bound_ == nullptr) return value;
  Value* ordered = flip_if_negative(builder, builder.CreateBitCast(value, identity()->getType()));
  return builder.CreateSelect(builder.CreateFCmpUNO(value, value), identity(), ordered);
}

Constant* Operation::identity() const {
  if (rounds()) return ConstantFP::getNegativeZero(type_);
  const unsigned bits = type_->getScalarSizeInBits();
  const bool is_all_ones = kind_ == AtomicRMWInst::And || kind_ == AtomicRMWInst::UMin;
  return ConstantInt::get(type_->getContext(),
                          kind_ == AtomicRMWInst::Min   ? APInt::getSignedMaxValue(bits)
                          : kind_ == AtomicRMWInst::Max ? APInt::getSignedMinValue(bits)
                          : is_all_ones                 ? APInt::getAllOnes(bits)
                                                        : APInt::getZero(bits));
}

Value* Operation::combine(Builder& builder, Value* a, Value* b) const {
  Value* result = buildAtomicRMWValue(kind_, builder, a, b);
  if (auto* sum = dyn_cast<Instruction>(result); sum != nullptr && rounds()) {
    sum->setHasAllowReassoc(true);
    sum->setHasAllowContract(true);
  }
  return result;
}

void Operation::update(Builder& builder, Value* pointer, Value* partial, bool is_atomic) const {
  if (is_atomic) {
    builder.CreateAtomicRMW(kind_, pointer, partial, Align(bytes()), AtomicOrdering::Monotonic);
  } else {
    Value* before = builder.CreateLoad(partial->getType(), pointer);
    builder.CreateStore(combine(builder, before, partial), pointer);
  }
}

void Operation::apply(Builder& builder, Value* target, Value* partial) const {
  if (real_bound_ == nullptr) return update(builder, target, partial, true);
  // The identity gives a NaN, which changes nothing.
  Value* value = builder.CreateBitCast(flip_if_negative(builder, partial), type_);
  builder.CreateCall(real_bound_, {target, value, builder.getInt1(kind_ == AtomicRMWInst::Max)});
}

}  // namespace kjit::ir
