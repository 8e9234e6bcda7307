#include "compiler/worker/ir/maths.hpp"
#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {
namespace {

Intrinsic::ID intrinsic_of(const Value* value) {
  const auto* call = dyn_cast<IntrinsicInst>(value);
  return call != nullptr ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

/// Whether it computes a number, so that which NaN it gives is the device's or LLVM's choice.
bool is_arithmetic(const Value* value) {
  const Intrinsic::ID id = intrinsic_of(value);
  return value->getType()->isFloatingPointTy() && id != Intrinsic::fabs &&
         id != Intrinsic::copysign &&
         (isa<BinaryOperator, FPExtInst, FPTruncInst>(value) || !maths_function_of(id).empty() ||
          is_maths_function(callee_name(value)));
}

void order_zeros(CallInst& call) {
  Builder builder(call.getNextNode());
  Type* bits = builder.getIntNTy(call.getType()->getScalarSizeInBits());
  Value* a = call.getArgOperand(0);
  Value* b = call.getArgOperand(1);
  Value* of_equals = builder.CreateBinOp(
      call.getIntrinsicID() == Intrinsic::minnum ? Instruction::Or : Instruction::And,
      builder.CreateBitCast(a, bits), builder.CreateBitCast(b, bits));
  Value* are_equal = builder.CreateFCmpOEQ(a, b);
  Value* result =
      builder.CreateSelect(are_equal, builder.CreateBitCast(of_equals, call.getType()), &call);
  call.replaceUsesWithIf(result, [&](const Use& use) { return use.getUser() != result; });
}

void settle_nan(Instruction& result) {
  std::vector<Use*> observers;
  for (Use& use : result.uses()) {
    if (!is_arithmetic(use.getUser()) && !isa<FCmpInst, FPToSIInst, FPToUIInst>(use.getUser()))
      observers.push_back(&use);
  }
  if (observers.empty()) return;
  Builder builder(result.getNextNode());
  Value* settled = builder.CreateSelect(builder.CreateFCmpUNO(&result, &result),
                                        ConstantFP::getQNaN(result.getType()), &result);
  for (Use* use : observers) use->set(settled);
}

}  // namespace

void make_maths_strict(VariantIr& variant) {
  Function& thread = variant.thread();
  for (Instruction* each : all_in(thread)) {
    if (isa<FPMathOperator>(each)) each->copyFastMathFlags(FastMathFlags());
    const Intrinsic::ID id = intrinsic_of(each);
    if (id == Intrinsic::minnum || id == Intrinsic::maxnum) order_zeros(*cast<CallInst>(each));
    if (id != Intrinsic::fmuladd) continue;
    Builder builder(each);
    Value* product = builder.CreateFMul(each->getOperand(0), each->getOperand(1));
    replace(each, builder.CreateFAdd(product, each->getOperand(2)));
  }
  for (Instruction* each : all_in(thread)) {
    if (is_arithmetic(each)) settle_nan(*each);
  }
}

}  // namespace kjit::ir
