#include "compiler/worker/adjoint/rules.hpp"

#include "compiler/worker/adjoint/slopes.hpp"

namespace kjit::adjoint {
namespace {

Value* unshuffled(Builder& builder, Instruction& shuffle, Value* gradient) {
  const StringRef name = callee_name(&shuffle);
  const unsigned kind = name.ends_with("down") ? 0 : (name.ends_with("up") ? 1 : 2);
  Type* type = gradient->getType();
  return call_named(builder, type->isFloatTy() ? "kjit_unshuffle_float" : "kjit_unshuffle_double",
                    type,
                    {builder.getInt32(kind), shuffle.getOperand(0), gradient, shuffle.getOperand(2),
                     shuffle.getOperand(3)});
}

}  // namespace

AllocaInst* Rules::variable(Value* value, unsigned at) {
  AllocaInst*& made = variables_[{value, at}];
  if (made != nullptr) return made;
  Type* type = value->getType()->isFloatingPointTy() ? value->getType() : activity_->wide_type();
  return made = Builder(&subject_->function->getEntryBlock().front()).CreateAlloca(type);
}

bool Rules::has_gradient(Value* value, int at) const {
  return at >= 0 && at < 64 && (activity_->of(value).starts >> at & 1) != 0;
}

Value* Rules::take(Builder& builder, Value* value, unsigned at) {
  AllocaInst* place = variable(value, at);
  Value* gradient = builder.CreateLoad(place->getAllocatedType(), place);
  builder.CreateStore(Constant::getNullValue(gradient->getType()), place);
  return gradient;
}

void Rules::add(Builder& builder, Value* value, int at, Value* gradient) {
  if (!has_gradient(value, at)) return;
  AllocaInst* place = variable(value, static_cast<unsigned>(at));
  Type* type = place->getAllocatedType();
  Value* before = builder.CreateLoad(type, place);
  auto* sum = cast<Instruction>(builder.CreateFAdd(before, builder.CreateFPCast(gradient, type)));
  sum->setHasNoSignedZeros(true);  // So that adding to zero folds.
  builder.CreateStore(sum, place);
}

void Rules::clear(Builder& builder) const {
  for (AllocaInst* place : make_second_range(variables_))
    builder.CreateStore(Constant::getNullValue(place->getAllocatedType()), place);
}

bool Rules::has_work(Instruction& each) const {
  const std::optional<Access> access = Access::of(each);
  if (!access || access->stored == nullptr)
    return activity_->of(&each).starts != 0 || is_barrier(&each);
  return (access->overwrites || (access->adds && has_gradient(access->stored, 0))) &&
         !activity_->active_behind(*access).empty();
}

void Rules::reverse(Builder& builder, Instruction& each) {
  if (!has_work(each)) return;
  if (is_barrier(&each)) {
    builder.Insert(each.clone());
  } else if (const std::optional<Access> access = Access::of(each)) {
    reverse_access(builder, each, *access);
  } else if (each.getType()->isIntegerTy() || isa<SelectInst, BitCastInst>(each)) {
    reverse_moves(builder, each);
  } else {
    reverse_arithmetic(builder, each);
  }
}

void Rules::reverse_access(Builder& builder, Instruction& each, const Access& access) {
  if (access.stored == nullptr) {
    std::map<unsigned, Value*> gradients;
    for (const unsigned at : each_bit(activity_->of(&each).starts))
      gradients[at] = take(builder, &each, at);
    return shadows_->for_each_cell(builder, access, [&](unsigned at, const Cell& cell) {
      if (gradients.contains(at)) cell.add(builder, gradients[at]);
    });
  }
  const auto* atomic = dyn_cast<AtomicRMWInst>(&each);
  const bool subtracts = atomic != nullptr && atomic->getOperation() == AtomicRMWInst::FSub;
  shadows_->for_each_cell(builder, access, [&](unsigned at, const Cell& cell) {
    Value* gradient = access.adds ? cell.read(builder) : cell.take(builder);
    add(builder, access.stored, static_cast<int>(at),
        subtracts ? builder.CreateFNeg(gradient) : gradient);
  });
}

void Rules::reverse_moves(Builder& builder, Instruction& each) {
  const auto sources = activity_->moves(each);
  for (const unsigned at : each_bit(activity_->of(&each).starts)) {
    Value* gradient = take(builder, &each, at);
    Constant* zero = Constant::getNullValue(gradient->getType());
    if (sources.empty()) {
      // Arithmetic on what may be an ordinary integer. It was not, if a gradient arrives.
      emit_if(builder, builder.CreateFCmpUNE(gradient, zero),
              [&] { call_named(builder, "kjit_fail_for_bits", builder.getVoidTy()); });
    } else if (isa<SelectInst>(each)) {
      add(builder, each.getOperand(1), static_cast<int>(at),
          builder.CreateSelect(each.getOperand(0), gradient, zero));
      add(builder, each.getOperand(2), static_cast<int>(at),
          builder.CreateSelect(each.getOperand(0), zero, gradient));
    } else {
      if (is_shuffle(&each)) gradient = unshuffled(builder, each, gradient);
      for (const auto& [source, bytes] : sources)
        add(builder, source, static_cast<int>(at) - bytes, gradient);
    }
  }
}

void Rules::reverse_arithmetic(Builder& builder, Instruction& each) {
  Value* gradient = take(builder, &each, 0);
  for (const Use& operand : each.operands()) {
    if (!operand->getType()->isFloatingPointTy() || !has_gradient(operand, 0)) continue;
    Value* slope = slope_of(builder, each, operand.getOperandNo());
    if (slope == nullptr)
      subject_->refuse(
          each,
          "kjit knows no derivative of this operation; give it one with kjit::with_derivative");
    add(builder, operand, 0, scaled(builder, gradient, slope));
  }
}

void Rules::reverse_edge(Builder& builder, BasicBlock& from, BasicBlock& to) {
  // One phi may feed another, so all are read first.
  SmallVector<std::tuple<Value*, unsigned, Value*>> handed;
  for (PHINode& phi : to.phis()) {
    for (const unsigned at : each_bit(activity_->of(&phi).starts))
      handed.emplace_back(phi.getIncomingValueForBlock(&from), at, take(builder, &phi, at));
  }
  for (const auto& [value, at, gradient] : handed)
    add(builder, value, static_cast<int>(at), gradient);
}

}  // namespace kjit::adjoint
