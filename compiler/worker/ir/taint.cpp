#include "compiler/worker/ir/taint.hpp"

#include <llvm/IR/MDBuilder.h>

namespace kjit::ir {
namespace {

bool only_computes(const Instruction& instruction) {
  return !instruction.isTerminator() && !instruction.mayReadOrWriteMemory() &&
         !instruction.getType()->isVoidTy();
}

class TaintFollower {
 public:
  TaintFollower(Function& function, const Taint& taint)
      : function_(&function),
        taint_(&taint),
        sources_(taint.sources.begin(), taint.sources.end()),
        tainted_(downstream_of(taint.sources, only_computes)),
        taints_(function, Type::getInt32Ty(function.getContext()),
                [this](Builder& builder, Value& value) { return make(builder, value); }) {}

  void run() {
    std::vector<Instruction*> all = all_in(*function_);
    // In order, so that the chains of values that are still to be made stay short.
    for (Instruction* each : all) {
      if (tainted_.contains(each)) taints_.of(each);
    }
    std::vector<std::pair<Instruction*, Value*>> uses;
    for (Instruction* each : all) {
      if (only_computes(*each) || sources_.contains(each)) continue;
      Builder builder(each);
      if (Value* taint = of_operands(builder, *each); !isa<Constant>(taint))
        uses.emplace_back(each, taint);
    }
    if (uses.empty()) return;

    Builder builder(BasicBlock::Create(function_->getContext(), "", function_));
    builder.SetCurrentDebugLocation(uses.front().first->getDebugLoc());
    PHINode* found = builder.CreatePHI(builder.getInt32Ty(), static_cast<unsigned>(uses.size()));
    for (const auto& [use, taint] : uses) {
      BasicBlock* before = use->getParent();
      BasicBlock* after = before->splitBasicBlock(use);
      Builder at_end(before->getTerminator());
      at_end.CreateCondBr(at_end.CreateIsNotNull(taint), found->getParent(), after,
                          MDBuilder(use->getContext()).createUnlikelyBranchWeights());
      before->back().eraseFromParent();
      found->addIncoming(taint, before);
    }
    taint_->report(builder, found);
  }

 private:
  static Value* worse(Builder& builder, Value* a, Value* b) {
    if (isa<Constant>(a) || a == b) return b;
    return isa<Constant>(b) ? a : builder.CreateBinaryIntrinsic(Intrinsic::umax, a, b);
  }

  Value* of_operands(Builder& builder, Instruction& instruction) {
    Value* taint = builder.getInt32(0);
    for (Value* operand : instruction.operands())
      taint = worse(builder, taint, taints_.of(operand));
    return taint;
  }

  Value* make(Builder& builder, Value& value) {
    Value* none = builder.getInt32(0);
    if (!tainted_.contains(&value)) return none;
    auto& instruction = cast<Instruction>(value);
    if (isa<PHINode>(value)) return nullptr;
    if (auto* choice = dyn_cast<SelectInst>(&value)) {
      Value* chosen =
          builder.CreateSelect(choice->getCondition(), taints_.of(choice->getTrueValue()),
                               taints_.of(choice->getFalseValue()));
      return worse(builder, taints_.of(choice->getCondition()), chosen);
    }
    Value* taint = of_operands(builder, instruction);
    if (taint_->filter) taint = taint_->filter(builder, instruction, taint);
    if (sources_.contains(&value)) return taint_->of_source(builder, instruction, taint);
    // In `is_valid && x < y` or `mask & x`, a sound operand may decide alone.
    Constant* deciding =
        value.getType()->isIntegerTy() && isa<BinaryOperator>(value)
            ? ConstantExpr::getBinOpAbsorber(instruction.getOpcode(), value.getType())
            : nullptr;
    if (deciding == nullptr) return taint;
    for (Value* operand : instruction.operands()) {
      Value* decides = builder.CreateAnd(builder.CreateICmpEQ(operand, deciding),
                                         builder.CreateIsNull(taints_.of(operand)));
      taint = builder.CreateSelect(decides, none, taint);
    }
    return taint;
  }

  Function* function_;
  const Taint* taint_;
  DenseSet<Value*> sources_;
  DenseSet<Value*> tainted_;
  Companions taints_;
};

}  // namespace

void follow_taint(Function& function, const Taint& taint) { TaintFollower(function, taint).run(); }

}  // namespace kjit::ir
