#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// Code that computes a 64-bit number that is never negative. It lets LaunchGeometry write IR.
struct Number {
  Builder* builder;
  Value* value;

  Number operator+(const Number& other) const {
    return {builder, builder->CreateNSWAdd(value, other.value)};
  }
  Number operator-(const Number& other) const {
    return {builder, builder->CreateNSWSub(value, other.value)};
  }
  Number operator*(const Number& other) const {
    return {builder, builder->CreateNSWMul(value, other.value)};
  }
  Number operator/(const Number& other) const {
    return {builder, builder->CreateUDiv(value, other.value)};
  }
  Number operator%(const Number& other) const {
    return {builder, builder->CreateURem(value, other.value)};
  }
};

/// Element `index` of `numbers`, or 0 beyond them.
inline Value* choose(Builder& builder, const std::vector<Number>& numbers, Value* index) {
  Value* chosen = builder.getInt64(0);
  for (std::size_t d = 0; d < numbers.size(); ++d) {
    Value* is_it = builder.CreateICmpEQ(index, ConstantInt::get(index->getType(), d));
    if (const auto* known = dyn_cast<ConstantInt>(is_it)) {
      if (known->isOne()) return numbers[d].value;
    } else {
      chosen = builder.CreateSelect(is_it, numbers[d].value, chosen);
    }
  }
  return chosen;
}

}  // namespace kjit::ir
