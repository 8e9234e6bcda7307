#include "compiler/worker/ir/lowering.hpp"

namespace kjit::ir {
namespace {

void store_constant(Builder& builder, Constant* value, Value* to, std::uint64_t offset,
                    Align alignment) {
  if (value->isNullValue() || isa<UndefValue>(value)) return;
  Module& module = *builder.GetInsertBlock()->getModule();
  // A call that had this target for certain is direct by now, and any other is refused. So the
  // function needs only an address of its own.
  if (isa<Function>(value)) {
    const std::string name = value->getName().str() + ".address";
    value = module.getOrInsertGlobal(name, builder.getInt8Ty(), [&] {
      return new GlobalVariable(module, builder.getInt8Ty(), true, GlobalValue::InternalLinkage,
                                builder.getInt8(0), name);
    });
  }
  Type* type = value->getType();
  if (!type->isAggregateType()) {
    builder.CreateAlignedStore(value, at_offset(builder, to, offset),
                               commonAlignment(alignment, offset));
    return;
  }
  auto* record = dyn_cast<StructType>(type);
  for (unsigned i = 0; Constant* part = value->getAggregateElement(i); ++i) {
    const std::uint64_t within =
        record != nullptr
            ? module.getDataLayout().getStructLayout(record)->getElementOffset(i).getFixedValue()
            : i * size_of(module, part->getType());
    store_constant(builder, part, to, offset + within, alignment);
  }
}

void replace_in_instructions(GlobalVariable& variable, Value* value) {
  variable.replaceUsesWithIf(value, [](Use& use) { return isa<Instruction>(use.getUser()); });
}

}  // namespace

void localise_address_tables(Function& thread) {
  drop_unused(thread);
  Module& module = *thread.getParent();
  std::vector<std::pair<GlobalVariable*, AllocaInst*>> tables;
  for (GlobalVariable& table : module.globals()) {
    if (!table.isConstant() || !table.hasInitializer() ||
        bytes_of(*table.getInitializer(), module.getDataLayout()))
      continue;
    const std::uint64_t bytes = size_of(module, table.getValueType());
    const Align alignment = table.getAlign().valueOrOne();
    AllocaInst* local = make_local(thread, bytes, alignment);
    Builder builder(thread.getContext());
    builder.SetInsertPointPastAllocas(&thread);
    builder.CreateMemSet(local, builder.getInt8(0), bytes, alignment);
    store_constant(builder, table.getInitializer(), local, 0, alignment);
    tables.emplace_back(&table, local);
  }
  expand_constant_expressions(thread);
  for (const auto& [table, local] : tables) {
    replace_in_instructions(*table, local);
    table->setInitializer(nullptr);
  }
}

void place_variables(Function& thread, const Lowering& lowering) {
  for (GlobalVariable& variable : thread.getParent()->globals()) {
    const auto offset = lowering.variable_offsets.find(std::string_view(variable.getName()));
    if (offset == lowering.variable_offsets.end()) continue;
    Builder builder(thread.getContext());
    builder.SetInsertPointPastAllocas(&thread);
    Value* buffer = call_named(builder, "kjit_variables", builder.getPtrTy());
    replace_in_instructions(variable, at_offset(builder, buffer, offset->second));
  }
}

}  // namespace kjit::ir
