#include "compiler/worker/ir/shared_memory.hpp"

#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {
namespace {

constexpr std::uint64_t table_alignment = 16;

Value* in_shared_memory(Builder& builder, std::uint64_t offset) {
  return at_offset(builder, call_named(builder, "kjit_shared_memory", builder.getPtrTy()), offset);
}

void place_tables(Function& thread, std::uint64_t offset) {
  replace_calls(thread, "kjit_tables",
                [&](Builder& builder, CallInst&) { return in_shared_memory(builder, offset); });
}

}  // namespace

SharedLayout lay_out_shared_memory(Function& thread, std::uint64_t table_bytes) {
  Module& module = *thread.getParent();
  expand_constant_expressions(thread);
  SharedLayout layout;
  for (GlobalVariable& variable : make_early_inc_range(module.globals())) {
    if (variable.getSection() != shared_section) continue;
    const Align alignment = module.getDataLayout().getPreferredAlign(&variable);
    const SharedLayout::Variable& placed = layout.variables.emplace_back(SharedLayout::Variable{
        variable.getName().split('.').first.str(), alignTo(layout.bytes, alignment),
        size_of(module, variable.getValueType())});
    layout.alignment = std::max(layout.alignment, alignment);
    layout.bytes = placed.offset + placed.bytes;
    Builder builder(module.getContext());
    builder.SetInsertPointPastAllocas(&thread);
    variable.removeDeadConstantUsers();
    variable.replaceAllUsesWith(in_shared_memory(builder, placed.offset));
    variable.eraseFromParent();
  }
  const std::uint64_t tables = alignTo(layout.bytes, table_alignment);
  place_tables(thread, tables);
  if (table_bytes != 0) layout.bytes = tables + table_bytes;
  return layout;
}

bool has_large_shared_memory(const Module& module) {
  constexpr std::uint64_t most_static_bytes = std::uint64_t{48} * 1024;
  std::uint64_t bytes = 0;
  for (const GlobalVariable& variable : module.globals()) {
    if (variable.getSection() == shared_section && !variable.use_empty())
      bytes += size_of(module, variable.getValueType()) + variable.getAlign().valueOrOne().value();
  }
  return bytes > most_static_bytes;
}

void place_shared_memory(VariantIr& variant) {
  // NVRTC knows more of separate variables.
  if (!has_large_shared_memory(*variant.module)) return place_tables(variant.thread(), 0);
  variant.entry.traits.shared_bytes = static_cast<std::uint32_t>(
      alignTo(lay_out_shared_memory(variant.thread(), 0).bytes, table_alignment));
}

}  // namespace kjit::ir
