#include "compiler/worker/ir/legalise.hpp"

#include <bit>

#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {
namespace {

/// It tells the optimiser something, and does nothing.
bool is_hint(const IntrinsicInst& call) {
  return (call.isAssumeLikeIntrinsic() && call.use_empty()) ||
         is_contained({Intrinsic::prefetch, Intrinsic::donothing}, call.getIntrinsicID());
}

Value* expand_overflow(Builder& builder, WithOverflowInst& call) {
  Type* type = call.getLHS()->getType();
  const auto extend = [&](Value* value, unsigned bits) {
    return builder.CreateIntCast(value, builder.getIntNTy(bits), call.isSigned());
  };
  Value* a = call.getLHS();
  Value* b = call.getRHS();
  Value* result = builder.CreateBinOp(call.getBinaryOp(), a, b);
  // Clang holds 64-bit operands of mixed signs in 65 bits, and their product still fits 128.
  const unsigned bits = std::min(2 * type->getIntegerBitWidth(), 128U);
  Value* wide = extend(a, bits);
  wide = builder.CreateBinOp(call.getBinaryOp(), wide, extend(b, bits));
  Value* overflows = builder.CreateICmpNE(wide, extend(result, bits));
  Value* both = builder.CreateInsertValue(PoisonValue::get(call.getType()), result, 0);
  return builder.CreateInsertValue(both, overflows, 1);
}

/// By the bits, which no flag of NVRTC's can change.
Value* expand_class_test(Builder& builder, CallInst& call) {
  Value* number = call.getArgOperand(0);
  const fltSemantics& format = number->getType()->getFltSemantics();
  Value* bits = builder.CreateBitCast(number, builder.getIntNTy(APFloat::getSizeInBits(format)));
  const APInt zero = APFloat::getZero(format).bitcastToAPInt();
  const APInt sign = APFloat::getZero(format, true).bitcastToAPInt();
  const APInt normal = APFloat::getSmallestNormalized(format).bitcastToAPInt();
  const APInt infinity = APFloat::getInf(format).bitcastToAPInt();
  const APInt quiet = APFloat::getQNaN(format).bitcastToAPInt();
  struct Range {
    FPClassTest positive, negative;
    APInt first, end;
  };
  const auto wanted = cast<ConstantInt>(call.getArgOperand(1))->getZExtValue();
  Value* size = builder.CreateAnd(bits, ~sign);
  Value* result = builder.getFalse();
  for (const Range& range : {Range{fcPosZero, fcNegZero, zero, zero + 1},
                             {fcPosSubnormal, fcNegSubnormal, zero + 1, normal},
                             {fcPosNormal, fcNegNormal, normal, infinity},
                             {fcPosInf, fcNegInf, infinity, infinity + 1},
                             {fcSNan, fcSNan, infinity + 1, quiet},
                             {fcQNan, fcQNan, quiet, sign}}) {
    const bool has_positive = (wanted & range.positive) != 0;
    const bool has_negative = (wanted & range.negative) != 0;
    if (!has_positive && !has_negative) continue;
    Value* tested = has_positive && has_negative ? size : bits;
    const APInt first = has_positive ? range.first : range.first | sign;
    Value* is_in = builder.CreateICmpULT(builder.CreateSub(tested, builder.getInt(first)),
                                         builder.getInt(range.end - range.first));
    result = builder.CreateOr(is_in, result);
  }
  return result;
}

/// A GPU moves 1, 2, 4 or 8 bytes, and only at a multiple of that size.
void split_if_irregular(Instruction& access) {
  Type* type = getLoadStoreType(&access);
  const std::uint64_t bytes = access.getDataLayout().getTypeStoreSize(type);
  const Align alignment = getLoadStoreAlignment(&access);
  const bool is_odd = type->isIntegerTy() && (type->getIntegerBitWidth() != bytes * 8 || bytes > 8);
  if (access.isAtomic() || type->isVectorTy() ||
      (std::has_single_bit(bytes) && alignment.value() >= bytes && !is_odd))
    return;
  Builder builder(&access);
  Type* whole = builder.getIntNTy(static_cast<unsigned>(bytes * 8));
  auto* store = dyn_cast<StoreInst>(&access);
  Value* value = Constant::getNullValue(whole);
  if (store != nullptr) {
    value = type->isIntegerTy() ? builder.CreateZExt(store->getValueOperand(), whole)
                                : builder.CreateBitOrPointerCast(store->getValueOperand(), whole);
  }
  for (std::uint64_t at = 0, step = 0; at < bytes; at += step) {
    step = std::min<std::uint64_t>(
        {std::bit_floor(bytes - at), commonAlignment(alignment, at).value(), 8});
    Type* part = builder.getIntNTy(static_cast<unsigned>(step * 8));
    Value* pointer = at_offset(builder, getLoadStorePointerOperand(&access), at);
    if (store != nullptr) {
      builder.CreateAlignedStore(builder.CreateTrunc(builder.CreateLShr(value, at * 8), part),
                                 pointer, Align(step), access.isVolatile());
    } else {
      Value* loaded = builder.CreateAlignedLoad(part, pointer, Align(step), access.isVolatile());
      value = builder.CreateOr(builder.CreateShl(builder.CreateZExt(loaded, whole), at * 8), value);
    }
  }
  if (store == nullptr) {
    value = type->isIntegerTy() ? builder.CreateTrunc(value, type)
                                : builder.CreateBitOrPointerCast(value, type);
  }
  replace(&access, store != nullptr ? nullptr : value);
}

void legalise_instruction(Instruction& each) {
  Builder builder(&each);
  if (isa<LoadInst, StoreInst>(each)) return split_if_irregular(each);
  if (isa<FreezeInst>(each)) return replace(&each, each.getOperand(0));
  auto* call = dyn_cast<IntrinsicInst>(&each);
  if (call == nullptr || !is_legalised_away(*call)) return;
  if (auto* checked = dyn_cast<WithOverflowInst>(call))
    return replace(call, expand_overflow(builder, *checked));
  replace(call, is_hint(*call) ? nullptr : expand_class_test(builder, *call));
}

}  // namespace

bool is_legalised_away(const IntrinsicInst& call) {
  if (const auto* checked = dyn_cast<WithOverflowInst>(&call))
    return checked->getLHS()->getType()->getIntegerBitWidth() <= 65;
  return is_hint(call) || call.getIntrinsicID() == Intrinsic::is_fpclass;
}

void legalise(VariantIr& variant) {
  for (Function& function : *variant.module) {
    if (function.isDeclaration()) continue;
    for (Instruction* each : all_in(function)) legalise_instruction(*each);
    // NVRTC miscompiles some loops that can be entered in the middle, as a switch can enter one.
    variant.simplifier->run(function, "instsimplify,lower-switch,fix-irreducible");
    for (BranchInst* branch : all_in<BranchInst>(function)) {
      if (branch->isConditional() && branch->getCondition()->hasOneUse())
        branch->getCondition()->setName("");
    }
    erase_types(function);
    variant.simplifier->run(function, "dce");
  }
  drop_unused(variant.thread());
}

}  // namespace kjit::ir
