#include "compiler/worker/ir/row_offset.hpp"

#include <llvm/IR/PatternMatch.h>

#include <algorithm>

#include "compiler/worker/ir/views.hpp"

namespace kjit::ir {
namespace {

/// Small enough that no sum of them overflows.
std::optional<std::int64_t> small_constant(const Value* value) {
  const auto* known = dyn_cast<ConstantInt>(value);
  if (known == nullptr || !known->getValue().isSignedIntN(17)) return std::nullopt;
  return known->getSExtValue();
}

/// Null unless it is a cast that keeps the low 32 bits.
Value* before_cast(Value* value) {
  if (!isa<TruncInst, SExtInst, ZExtInst>(value)) return nullptr;
  Value* source = cast<CastInst>(value)->getOperand(0);
  return source->getType()->getScalarSizeInBits() >= 32 ? source : nullptr;
}

/// Whether it is the thread's position in that dimension.
bool is_position(const Value* value, int dimension, int launch_rank) {
  if (launch_rank == 1) return dimension == 0 && callee_name(value) == "kjit_thread_id";
  return callee_name(value) == "kjit_thread_position" &&
         small_constant(cast<CallInst>(value)->getArgOperand(0)) == dimension;
}

}  // namespace

bool RowOffset::has_terms_of(const RowOffset& other) const {
  return std::ranges::is_permutation(terms, other.terms) && pitch == other.pitch &&
         rows_down == other.rows_down && for_row == other.for_row;
}

RowOffset RowOffset::further_down(unsigned distance, bool may_share) const {
  RowOffset lower = *this;
  if (!may_share || rows == Rows::irregular) {
    lower.for_row += distance;
  } else if (rows == Rows::pitched) {
    lower.rows_down += distance;
  }
  return lower;
}

Value* compute_offset(Builder& builder, const RowOffset& offset, int launch_rank, Value* row,
                      Value* column) {
  const auto number = [&](std::int64_t value) {
    return builder.getInt32(static_cast<std::uint32_t>(value));
  };
  if (row != nullptr) row = builder.CreateAdd(row, builder.getInt64(offset.for_row));
  const auto narrow = [&](Value* value) {
    Value* again = recompute(builder, value, [&](const Instruction& step) {
      return is_position(&step, launch_rank - 2, launch_rank) ? row : nullptr;
    });
    return builder.CreateTrunc(again, builder.getInt32Ty());
  };
  Value* sum = column;
  for (const auto& [value, factor] : offset.terms)
    sum = builder.CreateAdd(sum, builder.CreateMul(narrow(value), number(factor)));
  if (offset.pitch != nullptr) {
    Value* down =
        builder.CreateAdd(builder.CreateTrunc(row, builder.getInt32Ty()), number(offset.rows_down));
    sum = builder.CreateAdd(sum, builder.CreateMul(down, narrow(offset.pitch)));
  }
  return builder.CreateAdd(sum, number(offset.constant));
}

struct RowOffsets::Sum {
  RowOffset offset{};
  std::int64_t columns = 0;
  int steps_left = 64;
};

RowOffsets::RowOffsets(Function& thread, int launch_rank)
    : launch_rank_(std::max(launch_rank, 1)),
      of_column_(computed_from(thread,
                               [&](const Instruction& each) {
                                 const bool is_leading =
                                     callee_name(&each) == "kjit_thread_position" &&
                                     isa<ConstantInt>(each.getOperand(0)) &&
                                     small_constant(each.getOperand(0)) != launch_rank_ - 1;
                                 return tells_position(each) && !is_leading;
                               })),
      of_row_(computed_from(thread, [&](const Instruction& each) {
        return is_position(&each, launch_rank_ - 2, launch_rank_);
      })) {}

std::optional<RowOffset> RowOffsets::of(Value* offset) const {
  Sum sum;
  if (!add(sum, offset, 1) || sum.columns != 1) return std::nullopt;
  return sum.offset;
}

bool RowOffsets::is_one_to_one(Value* offset, int rank) const {
  if (launch_rank_ == 1) return of(offset).has_value();
  if (rank != launch_rank_) return false;
  for (int d = rank - 1; d >= 0; --d) {
    const auto* step = dyn_cast<CallInst>(offset);
    if (callee_name(offset) != "kjit_offset" ||
        !distance_from(d, step->getArgOperand(offset_index)))
      return false;
    offset = step->getArgOperand(offset_before);
  }
  return isa<ConstantInt>(offset);
}

/// For a position plus constants.
std::optional<std::int64_t> RowOffsets::distance_from(int dimension, Value* value) const {
  if (is_position(value, dimension, launch_rank_)) return 0;
  if (Value* source = before_cast(value)) return distance_from(dimension, source);
  const auto* step = dyn_cast<Instruction>(value);
  if (step == nullptr) return std::nullopt;
  const bool adds = step->getOpcode() == Instruction::Add;
  if (!adds && step->getOpcode() != Instruction::Sub) return std::nullopt;
  const auto more = small_constant(step->getOperand(1));
  const auto before = more ? distance_from(dimension, step->getOperand(0)) : std::nullopt;
  if (!more || !before || std::abs(*before) > 1 << 16) return std::nullopt;
  return adds ? *before + *more : *before - *more;
}

/// False, with nothing done, unless this product steps by whole rows.
bool RowOffsets::add_rows(Sum& sum, Value* pitch, Value* row, std::int64_t factor) const {
  const auto down = distance_from(launch_rank_ - 2, row);
  if (!down || factor != 1 || sum.offset.pitch != nullptr || of_row_.contains(pitch) ||
      of_column_.contains(pitch) || !is_recomputable(pitch))
    return false;
  sum.offset.pitch = pitch;
  sum.offset.rows_down = *down;
  sum.offset.rows = std::max(sum.offset.rows, RowOffset::Rows::pitched);
  return true;
}

bool RowOffsets::add(Sum& sum, Value* value, std::int64_t factor) const {
  using namespace PatternMatch;
  if (--sum.steps_left < 0) return false;
  const std::optional<std::int64_t> from_column = distance_from(launch_rank_ - 1, value);
  if (const auto constant = from_column ? from_column : small_constant(value)) {
    sum.columns += from_column ? factor : 0;
    sum.offset.constant += factor * *constant;
    return true;
  }
  Value* a = nullptr;
  Value* b = nullptr;
  if (Value* source = before_cast(value)) return add(sum, source, factor);
  if (match(value, m_Add(m_Value(a), m_Value(b))))
    return add(sum, a, factor) && add(sum, b, factor);
  if (match(value, m_Sub(m_Value(a), m_Value(b))))
    return add(sum, a, factor) && add(sum, b, -factor);
  if (match(value, m_Mul(m_Value(a), m_Value(b))) &&
      (add_rows(sum, a, b, factor) || add_rows(sum, b, a, factor)))
    return true;
  if (const auto* step = dyn_cast<CallInst>(value); callee_name(value) == "kjit_offset") {
    Value* before = step->getArgOperand(offset_before);
    Value* stride = step->getArgOperand(offset_stride);
    Value* index = step->getArgOperand(offset_index);
    if (match(stride, m_One())) return add(sum, before, factor) && add(sum, index, factor);
    if (add_rows(sum, stride, index, factor)) return add(sum, before, factor);
  }
  sum.offset.terms.push_back({value, factor});
  if (of_row_.contains(value)) sum.offset.rows = RowOffset::Rows::irregular;
  return !of_column_.contains(value) && is_recomputable(value);
}

}  // namespace kjit::ir
