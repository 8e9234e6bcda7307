#include "compiler/worker/ir/companions.hpp"
#include "compiler/worker/ptx/passes.hpp"
#include "compiler/worker/ptx/real_format.hpp"

namespace kjit::ptx {
namespace {

bool is_arithmetic(const llvm::Instruction& each) {
  return llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::FCmpInst>(each) ||
         (llvm::isa<llvm::CallInst>(each) && each.getType()->isFloatTy() &&
          !each.mayReadOrWriteMemory() &&
          llvm::cast<llvm::CallInst>(each).getIntrinsicID() != llvm::Intrinsic::copysign);
}

bool may_be_fused(const llvm::Value* value, unsigned opcode) {
  const auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(value);
  return operation != nullptr && operation->getOpcode() == opcode && operation->hasAllowContract();
}

}  // namespace

void skip_needless_quieting(llvm::Function& function) {
  std::vector<llvm::Instruction*> all = ir::all_in(function);
  std::vector<llvm::Instruction*> quietings;
  llvm::copy_if(all, std::back_inserter(quietings),
                [](auto each) { return ir::callee_name(each) == quiet_native; });
  const auto quieted = ir::downstream_of(
      quietings, [](auto& each) { return llvm::isa<llvm::PHINode, llvm::SelectInst>(each); });
  ir::Companions raw(function, nullptr, [&](Builder& builder, Value& value) -> Value* {
    if (!quieted.contains(&value)) return &value;
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&value))
      return builder.CreateSelect(choice->getCondition(), raw.of(choice->getTrueValue()),
                                  raw.of(choice->getFalseValue()));
    return llvm::isa<llvm::PHINode>(value)
               ? nullptr
               : raw.of(llvm::cast<llvm::CallInst>(value).getArgOperand(0));
  });
  for (llvm::Instruction* each : all) {
    if (!is_arithmetic(*each)) continue;
    for (llvm::Use& operand : each->operands()) {
      if (quieted.contains(operand)) operand.set(raw.of(operand));
    }
  }
}

void fuse_multiplications(llvm::Function& function) {
  using llvm::Instruction;
  for (llvm::BinaryOperator* product : ir::all_in<llvm::BinaryOperator>(function)) {
    if (!may_be_fused(product, Instruction::FMul) || product->use_empty() ||
        !llvm::all_of(product->users(), [](const llvm::User* user) {
          return (may_be_fused(user, Instruction::FAdd) || may_be_fused(user, Instruction::FSub)) &&
                 user->getOperand(0) != user->getOperand(1);
        }))
      continue;
    for (llvm::User* user : llvm::to_vector(product->users())) {
      auto* sum = llvm::cast<Instruction>(user);
      Builder builder(sum);
      const bool is_first = sum->getOperand(0) == product;
      Value* factor = product->getOperand(0);
      Value* addend = sum->getOperand(is_first ? 1 : 0);
      if (sum->getOpcode() == Instruction::FSub)
        (is_first ? addend : factor) = builder.CreateFNeg(is_first ? addend : factor);
      sum->replaceAllUsesWith(builder.CreateIntrinsic(llvm::Intrinsic::fma, {sum->getType()},
                                                      {factor, product->getOperand(1), addend}));
      sum->setOperand(0, llvm::PoisonValue::get(sum->getType()));
      sum->setOperand(1, sum->getOperand(0));
    }
  }
  for (llvm::BinaryOperator* each : ir::all_in<llvm::BinaryOperator>(function)) {
    if (llvm::isa<llvm::FPMathOperator>(each)) each->setHasAllowContract(false);
  }
}

}  // namespace kjit::ptx
