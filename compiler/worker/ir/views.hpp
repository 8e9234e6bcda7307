#pragma once

#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {

/// The leaf whose `data` this is, once the arguments are bound; null for any other value.
const Argument* view_with_data(const VariantIr& variant, const Value* value);

/// The leaf in which this call of `kjit_locate` finds an element; null for any other value.
const Argument* view_holding(const VariantIr& variant, const Value* element);

/// The size of that element.
std::uint64_t located_bytes(const Value& element);

/// The instructions that use the `data` of a leaf that is a View.
std::vector<Instruction*> users_of_data(const VariantIr& variant, Argument& leaf);

/// The number of elements of a dense View.
Value* dense_size(Builder& builder, const VariantIr& variant, Argument& leaf);

/// A pointer that is a constant number of bytes from the start of an element of a leaf.
struct Field {
  const Argument* leaf;
  const CallInst* element;
  std::int64_t offset;
};
std::optional<Field> field_at(const VariantIr& variant, const Value* pointer);

/// For a dense variant: finds the elements of a row in the View that it is a row of.
void flatten_rows(Function& thread);

/// The operands of `kjit_locate` and `kjit_offset`; see kjit/kernel/view.hpp.
inline constexpr unsigned locate_data = 0;
inline constexpr unsigned locate_offset = 3;
inline constexpr unsigned locate_size = 4;
inline constexpr unsigned offset_before = 0;
inline constexpr unsigned offset_stride = 1;
inline constexpr unsigned offset_index = 2;

}  // namespace kjit::ir
