#include "compiler/worker/ir/division.hpp"

namespace kjit::ir {
namespace {

bool divides_with_sign(unsigned opcode) {
  return opcode == Instruction::SDiv || opcode == Instruction::SRem;
}

bool gives_remainder(unsigned opcode) {
  return opcode == Instruction::SRem || opcode == Instruction::URem;
}

bool is_special_divisor(unsigned opcode, const ConstantInt& divisor) {
  return divisor.isZero() || (divides_with_sign(opcode) && divisor.isMinusOne());
}

void define_division(BinaryOperator& division) {
  const Instruction::BinaryOps opcode = division.getOpcode();
  Value* dividend = division.getOperand(0);
  Value* divisor = division.getOperand(1);
  const auto* known = dyn_cast<ConstantInt>(divisor);
  if (known != nullptr && !is_special_divisor(opcode, *known)) return;

  Builder builder(&division);
  Type* type = division.getType();
  Constant* zero = Constant::getNullValue(type);
  Constant* one = ConstantInt::get(type, 1);
  // A variable that was never set could else pass the test, and still be zero.
  divisor = builder.CreateFreeze(divisor);
  Value* is_special = divides_with_sign(opcode)
                          ? builder.CreateICmpULE(builder.CreateAdd(divisor, one), one)
                          : builder.CreateICmpEQ(divisor, zero);
  Value* result =
      builder.CreateBinOp(opcode, dividend, builder.CreateSelect(is_special, one, divisor));
  if (!gives_remainder(opcode)) {
    Value* product = divides_with_sign(opcode) ? builder.CreateMul(dividend, divisor) : zero;
    result = builder.CreateSelect(is_special, product, result);
  }
  replace(&division, result);
}

}  // namespace

void define_divisions(Function& function) {
  for (BinaryOperator* each : all_in<BinaryOperator>(function)) {
    if (each->isIntDivRem()) define_division(*each);
  }
}

// Clang never emits a division of two constants: LLVM folds it at once, to poison if it would trap.
// So the linker sends that folding through here; the build defines its symbol.
using FoldConstants = Constant*(unsigned, Constant*, Constant*);
FoldConstants fold_constants_by_llvm asm("__real_" KJIT_FOLD_CONSTANTS);
FoldConstants fold_constants asm("__wrap_" KJIT_FOLD_CONSTANTS);

Constant* fold_constants(unsigned opcode, Constant* left, Constant* right) {
  const auto* divisor = dyn_cast<ConstantInt>(right);
  if (!Instruction::isIntDivRem(opcode) || divisor == nullptr ||
      !is_special_divisor(opcode, *divisor))
    return fold_constants_by_llvm(opcode, left, right);
  return gives_remainder(opcode) ? Constant::getNullValue(left->getType())
                                 : fold_constants_by_llvm(Instruction::Mul, left, right);
}

}  // namespace kjit::ir
