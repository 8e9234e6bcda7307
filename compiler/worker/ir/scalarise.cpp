#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>

#include "compiler/worker/ir/lowering.hpp"

namespace kjit::ir {
namespace {

/// LLVM's pass leaves a bitcast between a vector and a number alone.
void split_conversion(BitCastInst* conversion) {
  auto* from = dyn_cast<FixedVectorType>(conversion->getSrcTy());
  auto* to = dyn_cast<FixedVectorType>(conversion->getDestTy());
  if ((from == nullptr) == (to == nullptr)) return;
  Builder builder(conversion);
  FixedVectorType* vector = from != nullptr ? from : to;
  const unsigned bits = vector->getScalarSizeInBits();
  Type* part = builder.getIntNTy(bits);
  Type* whole = builder.getIntNTy(bits * vector->getNumElements());
  Value* source = conversion->getOperand(0);
  Value* result = Constant::getNullValue(from != nullptr ? whole : vector);
  for (std::uint64_t i = 0; i < vector->getNumElements(); ++i) {
    if (from != nullptr) {
      Value* lane = builder.CreateBitCast(builder.CreateExtractElement(source, i), part);
      result =
          builder.CreateOr(builder.CreateShl(builder.CreateZExt(lane, whole), i * bits), result);
    } else {
      Value* lane = builder.CreateLShr(builder.CreateBitCast(source, whole), i * bits);
      lane = builder.CreateBitCast(builder.CreateTrunc(lane, part), vector->getElementType());
      result = builder.CreateInsertElement(result, lane, i);
    }
  }
  replace(conversion, builder.CreateBitCast(result, conversion->getDestTy()));
}

/// Rebuilds a struct that is loaded, stored or chosen whole from its members, and folds the use
/// of such a member. False for any other instruction.
bool split_aggregate(Instruction& whole) {
  if (auto* use = dyn_cast<ExtractValueInst>(&whole)) {
    Value* member = FindInsertedValue(use->getAggregateOperand(), use->getIndices());
    if (member != nullptr) replace(use, member);
    return member != nullptr;
  }
  auto* store = dyn_cast<StoreInst>(&whole);
  Type* type = store != nullptr ? store->getValueOperand()->getType() : whole.getType();
  if (!type->isAggregateType() || !isa<LoadInst, StoreInst, PHINode, SelectInst>(whole))
    return false;
  Builder builder(&whole);
  std::vector<Value*> members;
  for (unsigned i = 0; Type* member = ExtractValueInst::getIndexedType(type, i); ++i) {
    if (auto* phi = dyn_cast<PHINode>(&whole)) {
      PHINode* part = builder.CreatePHI(member, phi->getNumIncomingValues());
      for (BasicBlock* from : phi->blocks()) {
        part->addIncoming(part->getBasicBlockIndex(from) >= 0
                              ? part->getIncomingValueForBlock(from)
                              : Builder(from->getTerminator())
                                    .CreateExtractValue(phi->getIncomingValueForBlock(from), i),
                          from);
      }
      members.push_back(part);
    } else if (isa<SelectInst>(whole)) {
      Value* if_true = builder.CreateExtractValue(whole.getOperand(1), i);
      members.push_back(builder.CreateSelect(whole.getOperand(0), if_true,
                                             builder.CreateExtractValue(whole.getOperand(2), i)));
    } else {
      const auto offset = static_cast<std::uint64_t>(whole.getDataLayout().getIndexedOffsetInType(
          type, {builder.getInt32(0), builder.getInt32(i)}));
      Value* pointer = at_offset(builder, getLoadStorePointerOperand(&whole), offset);
      const Align alignment = commonAlignment(getLoadStoreAlignment(&whole), offset);
      if (store == nullptr) {
        members.push_back(
            builder.CreateAlignedLoad(member, pointer, alignment, whole.isVolatile()));
      } else {
        builder.CreateAlignedStore(builder.CreateExtractValue(store->getValueOperand(), i), pointer,
                                   alignment, whole.isVolatile());
      }
    }
  }
  if (isa<PHINode>(whole)) builder.SetInsertPoint(whole.getParent()->getFirstInsertionPt());
  Value* rebuilt = PoisonValue::get(type);
  for (unsigned i = 0; i < members.size(); ++i)
    rebuilt = builder.CreateInsertValue(rebuilt, members[i], i);
  replace(&whole, rebuilt);
  return true;
}

}  // namespace

void scalarise(Function& thread, Simplifier& simplifier) {
  const auto holds = [&](bool (Type::*is_kind)() const) {
    return any_of(instructions(thread), [&](const Instruction& each) {
      return (each.getType()->*is_kind)() ||
             any_of(each.operands(), [&](const Use& use) { return (use->getType()->*is_kind)(); });
    });
  };
  while (holds(&Type::isAggregateType) &&
         count_if(all_in(thread), [](Instruction* each) { return split_aggregate(*each); }) > 0)
    simplifier.run(thread, "instsimplify,adce");

  if (!holds(&Type::isVectorTy)) return;
  for (BitCastInst* conversion : all_in<BitCastInst>(thread)) split_conversion(conversion);
  ScalarizerPass pass;
  pass.setScalarizeLoadStore(true);
  pass.setScalarizeVariableInsertExtract(true);
  simplifier.analyse(thread,
                     [&](FunctionAnalysisManager& analyses) { pass.run(thread, analyses); });
  simplifier.run(thread, "instsimplify,early-cse,adce");
}

}  // namespace kjit::ir
