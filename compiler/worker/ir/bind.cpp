#include <algorithm>

#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/traps.hpp"
#include "compiler/worker/ir/views.hpp"
#include "kjit/kernel/abi.hpp"

namespace kjit::ir {
namespace {

constexpr std::uint64_t word = sizeof(abi::Int64);
using AnyDescriptor = abi::Descriptor<abi::max_rank>;

std::uint64_t axis_offset(int dimension) {
  return offsetof(AnyDescriptor, axes) + (static_cast<std::size_t>(dimension) * sizeof(abi::Axis));
}

Value* load_field(Builder& builder, Value* from, std::uint64_t offset, Type* type,
                  const Twine& name) {
  return builder.CreateLoad(type, at_offset(builder, from, offset), name);
}

void copy_descriptor(Builder& builder, Value* to, Value* from, int rank) {
  const auto copy_field = [&](std::uint64_t offset, const Twine& name, bool is_pointer = false) {
    Type* type = is_pointer ? static_cast<Type*>(builder.getPtrTy()) : builder.getInt64Ty();
    builder.CreateStore(load_field(builder, from, offset, type, name),
                        at_offset(builder, to, offset));
  };
  copy_field(offsetof(AnyDescriptor, data), "data", true);
  copy_field(offsetof(AnyDescriptor, bucket_count), "bucket_count");
  copy_field(offsetof(AnyDescriptor, origin), "origin");
  copy_field(offsetof(AnyDescriptor, has_byte_strides), "has_byte_strides");
  for (int d = 0; d < rank; ++d) {
    const std::uint64_t axis = axis_offset(d);
    copy_field(axis + offsetof(abi::Axis, extent), "extent");
    copy_field(axis + offsetof(abi::Axis, stride), "stride");
    copy_field(axis + offsetof(abi::Axis, index), "index", true);
    copy_field(axis + offsetof(abi::Axis, index_stride), "index_stride");
    copy_field(axis + offsetof(abi::Axis, index_bytes), "index_bytes");
    copy_field(axis + offsetof(abi::Axis, index_limit), "index_limit");
  }
}

/// All but the pointer and the extents are constants, so that the tests of the layout fold away.
void describe_dense(Builder& builder, Value* to, Value* from, int rank) {
  for (std::uint64_t offset = word; offset < axis_offset(rank); offset += word)
    builder.CreateStore(builder.getInt64(0), at_offset(builder, to, offset));
  builder.CreateStore(load_field(builder, from, 0, builder.getPtrTy(), "data"), to);
  Value* stride = builder.getInt64(1);
  for (int d = rank - 1; d >= 0; --d) {
    Value* extent = load_field(builder, from, word * static_cast<std::uint64_t>(1 + d),
                               builder.getInt64Ty(), "extent");
    builder.CreateStore(extent,
                        at_offset(builder, to, axis_offset(d) + offsetof(abi::Axis, extent)));
    builder.CreateStore(stride,
                        at_offset(builder, to, axis_offset(d) + offsetof(abi::Axis, stride)));
    stride = builder.CreateNSWMul(stride, extent);
  }
}

Value* bind_leaf(Builder& builder, const VariantIr& variant, Argument& packed) {
  const Parameter& leaf = variant.leaves.at(packed.getArgNo());
  const Constants& constants = variant.wanted->constants;
  if (const auto constant = std::ranges::find(constants, packed.getArgNo(), &kjit::Constant::leaf);
      constant != constants.end()) {
    Constant* bytes = ConstantDataArray::getString(builder.getContext(), constant->bytes, false);
    auto* variable = new GlobalVariable(*variant.module, bytes->getType(), true,
                                        GlobalValue::InternalLinkage, bytes, packed.getName());
    variable->setAlignment(Align(leaf.dtype.alignment()));
    return variable;
  }
  if (leaf.kind != Parameter::Kind::view) return &packed;
  Value* descriptor = make_local(*packed.getParent(), axis_offset(leaf.rank), Align(word));
  (variant.entry.variant == Variant::general ? copy_descriptor : describe_dense)(
      builder, descriptor, &packed, leaf.rank);
  return descriptor;
}

}  // namespace

void bind_arguments(VariantIr& variant) {
  Function& inner = variant.thread();
  Builder builder(inner.getContext());
  Function* thread = begin_replacement(inner, builder);
  std::vector<Value*> arguments;
  for (Argument& packed : thread->args()) arguments.push_back(bind_leaf(builder, variant, packed));
  CallInst* call = builder.CreateCall(&inner, arguments);
  builder.CreateRetVoid();
  inline_call(*call);
  finish_replacement(*thread, inner);

  replace_calls(*thread, "kjit_is_gpu",
                [&](Builder& at, CallInst&) { return at.getInt1(variant.is_for_gpu); });
  if (variant.is_for_gpu)
    replace_calls(*thread, trap_native, [](Builder&, CallInst&) { return nullptr; });
  if (!variant.wanted->checks_races && !variant.wanted->is_for_debugger) {
    for (CallInst* call : all_in<CallInst>(*thread)) {
      if (is_for_the_cpu(callee_name(call))) call->eraseFromParent();
    }
  }
  variant.simplifier->simplify(*thread);
  if (variant.entry.variant == Variant::general) return;
  inline_calls(*thread, "kjit_resolve");
  flatten_rows(*thread);
  variant.simplifier->simplify(*thread);
}

}  // namespace kjit::ir
