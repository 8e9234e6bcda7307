#include "compiler/worker/ir/row_offset.hpp"

#include <llvm/IR/PatternMatch.h>

#include <algorithm>

#include "compiler/worker/ir/views.hpp"

namespace kjit::ir {
namespace {

/// Small enough that no sum of them overflows.
std::optional<std::int64_t> small_constant(const Value* value) {
  const auto* known = dyn_cast<ConstantInt>(value);
  if (known == nullptr || !known->getValue().isSignedIntN(21)) return std::nullopt;
  return known->getSExtValue();
}

}  // namespace

bool RowOffset::has_terms_of(const RowOffset& other) const {
  return std::ranges::is_permutation(terms, other.terms);
}

Value* RowOffset::at(Builder& builder, Value* column) const {
  const auto number = [&](std::int64_t value) {
    return ConstantInt::getSigned(builder.getInt64Ty(), value);
  };
  Value* sum = column;
  for (const auto& [value, factor] : terms) {
    Value* term = builder.CreateSExt(recompute(builder, value), builder.getInt64Ty());
    sum = builder.CreateAdd(sum, builder.CreateMul(term, number(factor)));
  }
  return builder.CreateAdd(sum, number(constant));
}

struct RowOffsets::Sum : RowOffset {
  std::int64_t columns = 0;
  int steps_left = 64;
};

RowOffsets::RowOffsets(Function& thread, int launch_rank)
    : launch_rank_(launch_rank), along_row_(computed_from(thread, [&](const Instruction& each) {
        const bool is_leading = callee_name(&each) == "kjit_thread_position" &&
                                isa<ConstantInt>(each.getOperand(0)) && !is_column(&each);
        return tells_position(each) && !is_leading;
      })) {}

std::optional<RowOffset> RowOffsets::of(Value* offset) const {
  Sum sum;
  if (!add(sum, offset, 1) || sum.columns != 1) return std::nullopt;
  return RowOffset{sum.terms, sum.constant, sum.is_narrow};
}

bool RowOffsets::is_column(const Value* value) const {
  if (launch_rank_ <= 1) return callee_name(value) == "kjit_thread_id";
  return callee_name(value) == "kjit_thread_position" &&
         small_constant(cast<CallInst>(value)->getArgOperand(0)) == launch_rank_ - 1;
}

/// For the column plus constants, in 32 bits or 64. Such a sum cannot wrap.
std::optional<std::int64_t> RowOffsets::distance_from_column(Value* value) const {
  if (is_column(value)) return 0;
  const auto* step = dyn_cast<Instruction>(value);
  if (step == nullptr || value->getType()->getScalarSizeInBits() < 32) return std::nullopt;
  if (isa<TruncInst>(step)) return distance_from_column(step->getOperand(0));
  const bool adds = step->getOpcode() == Instruction::Add;
  if (!adds && step->getOpcode() != Instruction::Sub) return std::nullopt;
  const auto more = small_constant(step->getOperand(1));
  const auto before = more ? distance_from_column(step->getOperand(0)) : std::nullopt;
  if (!more || !before || std::abs(*before) > 1 << 20) return std::nullopt;
  return adds ? *before + *more : *before - *more;
}

/// A value of 32 bits counts as signed.
bool RowOffsets::add(Sum& sum, Value* value, std::int64_t factor) const {
  using namespace PatternMatch;
  if (--sum.steps_left < 0) return false;
  if (const auto constant = small_constant(value)) {
    sum.constant += factor * *constant;
    return true;
  }
  const bool is_wide = value->getType()->isIntegerTy(64);
  Value* a = value;
  Value* b = nullptr;
  const bool is_unsigned = match(value, m_ZExt(m_Value(a)));
  if (const auto distance = distance_from_column(a); distance && (!is_unsigned || *distance >= 0)) {
    sum.columns += factor;
    sum.constant += factor * *distance;
    sum.is_narrow |= !is_column(a);
    return true;
  }
  if (match(value, m_SExt(m_Value(a))) && a->getType()->isIntegerTy(32)) return add(sum, a, factor);
  const bool is_exact = is_wide || (isa<OverflowingBinaryOperator>(value) &&
                                    cast<OverflowingBinaryOperator>(value)->hasNoSignedWrap());
  if (is_exact && match(value, m_Add(m_Value(a), m_Value(b))))
    return add(sum, a, factor) && add(sum, b, factor);
  if (is_exact && match(value, m_Sub(m_Value(a), m_Value(b))))
    return add(sum, a, factor) && add(sum, b, -factor);
  if (const auto* step = dyn_cast<CallInst>(value);
      callee_name(value) == "kjit_offset" && match(step->getArgOperand(offset_stride), m_One())) {
    return add(sum, step->getArgOperand(offset_before), factor) &&
           add(sum, step->getArgOperand(offset_index), factor);
  }
  sum.terms.push_back({value, factor});
  return !along_row_.contains(value) && is_recomputable(value);
}

}  // namespace kjit::ir
