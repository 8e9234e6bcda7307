#include "compiler/worker/ir/views.hpp"

#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/natives.hpp"
#include "kjit/kernel/abi.hpp"

namespace kjit::ir {
namespace {

Value* narrow_offset(Builder& builder, CallInst& call) {
  const auto narrow = [&](unsigned operand) {
    return builder.CreateTrunc(call.getArgOperand(operand), builder.getInt32Ty());
  };
  Value* before = narrow(offset_before);
  Value* stride = narrow(offset_stride);
  Value* sum = builder.CreateNSWAdd(before, builder.CreateNSWMul(stride, narrow(offset_index)));
  return builder.CreateSExt(sum, call.getType());
}

/// Where the kernel chooses among Views at run time, so does this.
Value* name_of_view(Builder& builder, const VariantIr& variant, Value* data) {
  const auto name_of_leaf = [&](const Argument& leaf) {
    return builder.CreateGlobalString(variant.leaves[leaf.getArgNo()].name, "name");
  };
  while (callee_name(data) == "kjit_locate")
    data = cast<CallInst>(data)->getArgOperand(locate_data);
  if (const Argument* leaf = view_with_data(variant, data)) return name_of_leaf(*leaf);
  Value* name = builder.CreateGlobalString("", "name");
  for (Argument& leaf : reverse(variant.thread().args())) {
    if (variant.leaves[leaf.getArgNo()].kind != Parameter::Kind::view) continue;
    Value* is_it = builder.CreateICmpEQ(data, builder.CreateLoad(builder.getPtrTy(), &leaf));
    name = builder.CreateSelect(is_it, name_of_leaf(leaf), name);
  }
  return name;
}

}  // namespace

const Argument* view_with_data(const VariantIr& variant, const Value* value) {
  const auto* load = dyn_cast<LoadInst>(value);
  const auto* leaf = load != nullptr ? dyn_cast<Argument>(load->getPointerOperand()) : nullptr;
  return leaf != nullptr && variant.leaves[leaf->getArgNo()].kind == Parameter::Kind::view
             ? leaf
             : nullptr;
}

const Argument* view_holding(const VariantIr& variant, const Value* element) {
  if (callee_name(element) != "kjit_locate") return nullptr;
  return view_with_data(variant, cast<CallInst>(element)->getArgOperand(locate_data));
}

std::uint64_t located_bytes(const Value& element) {
  return cast<ConstantInt>(cast<CallInst>(element).getArgOperand(locate_size))->getZExtValue();
}

std::vector<Instruction*> users_of_data(const VariantIr& variant, Argument& leaf) {
  std::vector<Instruction*> users;
  for (Instruction& each : instructions(*leaf.getParent())) {
    if (any_of(each.operand_values(),
               [&](const Value* operand) { return view_with_data(variant, operand) == &leaf; }))
      users.push_back(&each);
  }
  return users;
}

Value* dense_size(Builder& builder, const VariantIr& variant, Argument& leaf) {
  Value* size = builder.getInt64(1);
  for (int d = 0; d < variant.leaves[leaf.getArgNo()].rank; ++d) {
    const std::uint64_t offset =
        offsetof(abi::Dense<1>, shape) + (static_cast<std::size_t>(d) * sizeof(abi::Int64));
    size = builder.CreateNSWMul(
        size,
        builder.CreateLoad(builder.getInt64Ty(), at_offset(builder, &leaf, offset), "extent"));
  }
  return size;
}

std::optional<Field> field_at(const VariantIr& variant, const Value* pointer) {
  APInt offset(64, 0);
  const Value* element =
      pointer->stripAndAccumulateConstantOffsets(variant.module->getDataLayout(), offset, true);
  const Argument* leaf = view_holding(variant, element);
  if (leaf == nullptr || located_bytes(*element) != variant.leaves[leaf->getArgNo()].dtype.size())
    return std::nullopt;
  return Field{leaf, cast<CallInst>(element), offset.getSExtValue()};
}

void flatten_rows(Function& thread) {
  for (CallInst* element : all_in<CallInst>(thread)) {
    while (callee_name(element) == "kjit_locate" &&
           callee_name(element->getArgOperand(locate_data)) == "kjit_locate") {
      const auto* row = cast<CallInst>(element->getArgOperand(locate_data));
      if (located_bytes(*row) != located_bytes(*element)) break;
      Builder builder(element);
      element->setArgOperand(locate_data, row->getArgOperand(locate_data));
      element->setArgOperand(locate_offset,
                             call_named(builder, "kjit_offset", builder.getInt64Ty(),
                                        {row->getArgOperand(locate_offset), builder.getInt64(1),
                                         element->getArgOperand(locate_offset)}));
    }
  }
}

void finish_views(VariantIr& variant) {
  Function& thread = variant.thread();
  replace_calls(thread, "kjit_view_name", [&](Builder& builder, CallInst& call) {
    return name_of_view(builder, variant, call.getArgOperand(0));
  });
  replace_calls(thread, "kjit_kernel_name", [&](Builder& builder, CallInst&) {
    return builder.CreateGlobalString(variant.entry.signature.name, "name");
  });
  if (variant.is_for_gpu && variant.entry.variant == Variant::contiguous &&
      variant.entry.traits.widening.width == 0)
    replace_calls(thread, "kjit_offset", narrow_offset);
  for (const char* name : {"kjit_offset", "kjit_resolve", "kjit_locate"})
    inline_calls(thread, name);
  inline_real_bounds(thread);
  variant.simplifier->simplify(thread);
  // Element sizes become part of addresses, where the vectoriser counts no cost for them.
  erase_types(thread);
  drop_unused(thread);
}

}  // namespace kjit::ir
