#include "compiler/worker/ir/companions.hpp"
#include "compiler/worker/ptx/passes.hpp"

namespace kjit::ptx {
namespace {

/// How likely an integer is to be the pointer in a sum. A wrong guess costs only speed, since a
/// pointer that was made from an integer may lead anywhere.
int likeness_to_pointer(const Value* value, int depth = 0) {
  if (llvm::isa<llvm::PtrToIntInst>(value)) return 3;
  if (llvm::isa<llvm::LoadInst>(value) || ir::callee_name(value) == ir::origin_native) return 2;
  if (llvm::isa<llvm::PHINode, llvm::SelectInst>(value)) return 1;
  const auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(value);
  if (sum == nullptr || sum->getOpcode() != llvm::Instruction::Add || depth == 4) return 0;
  return std::max(likeness_to_pointer(sum->getOperand(0), depth + 1),
                  likeness_to_pointer(sum->getOperand(1), depth + 1));
}

}  // namespace

void recover_pointers(llvm::Function& function) {
  ir::Companions pointers(
      function, llvm::PointerType::getUnqual(function.getContext()),
      [&](Builder& builder, Value& value) -> Value* {
        if (llvm::isa<llvm::PHINode>(value)) return nullptr;
        if (auto* cast = llvm::dyn_cast<llvm::PtrToIntInst>(&value))
          return cast->getPointerOperand();
        auto* sum = llvm::dyn_cast<llvm::BinaryOperator>(&value);
        if (sum == nullptr || sum->getOpcode() != llvm::Instruction::Add)
          return builder.CreateIntToPtr(&value, builder.getPtrTy());
        const unsigned base =
            likeness_to_pointer(sum->getOperand(1)) > likeness_to_pointer(sum->getOperand(0)) ? 1
                                                                                              : 0;
        return builder.CreatePtrAdd(pointers.of(sum->getOperand(base)), sum->getOperand(1 - base));
      });
  for (llvm::IntToPtrInst* cast : ir::all_in<llvm::IntToPtrInst>(function))
    cast->replaceAllUsesWith(pointers.of(cast->getOperand(0)));
}

}  // namespace kjit::ptx
