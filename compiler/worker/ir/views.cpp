#include "compiler/worker/ir/views.hpp"

#include "compiler/worker/ir/lowering.hpp"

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
  variant.simplifier->simplify(thread);
  // Element sizes become part of addresses, where the vectoriser counts no cost for them.
  erase_types(thread);
  drop_unused(thread);
}

}  // namespace kjit::ir
