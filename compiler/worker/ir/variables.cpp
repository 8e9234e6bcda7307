#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/tables.hpp"

namespace kjit::ir {
namespace {

void store_constant(Builder& builder, Constant* value, Value* to, std::uint64_t offset,
                    Align alignment) {
  if (value->isNullValue() || isa<UndefValue>(value)) return;
  const Module& module = *builder.GetInsertBlock()->getModule();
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

/// A call that had such a function as its target for certain is direct by now, and any other is
/// refused. So in a table, a function needs only an address of its own.
void replace_functions_in_tables(Module& module) {
  const auto is_in_table = [](const User* user) {
    return isa<ConstantAggregate, GlobalVariable>(user);
  };
  Constant* byte = ConstantInt::get(Type::getInt8Ty(module.getContext()), 0);
  for (Function& function : module) {
    if (none_of(function.users(), is_in_table)) continue;
    function.replaceUsesWithIf(
        new GlobalVariable(module, byte->getType(), true, GlobalValue::InternalLinkage, byte),
        [&](Use& use) { return is_in_table(use.getUser()); });
  }
}

/// Whether every device can give it its value before the launch: it leads only to other constants,
/// and never back to itself.
bool is_fixed(const GlobalValue* target, std::map<const GlobalValue*, bool>& known) {
  const auto [place, is_new] = known.try_emplace(target, false);
  const auto* table = dyn_cast<GlobalVariable>(target);
  if (!is_new || table == nullptr || !table->isConstant() || !table->hasInitializer())
    return place->second;
  const std::optional<TableImage> image =
      image_of(*table->getInitializer(), table->getDataLayout());
  return place->second =
             image && (image->addresses.empty() || image->bytes.size() % sizeof(void*) == 0) &&
             all_of(image->addresses,
                    [&](const auto& each) { return is_fixed(each.second.target, known); });
}

void replace_in_instructions(GlobalVariable& variable, Value* value) {
  variable.replaceUsesWithIf(value, [](Use& use) { return isa<Instruction>(use.getUser()); });
}

}  // namespace

void localise_address_tables(Function& thread) {
  drop_unused(thread);
  Module& module = *thread.getParent();
  replace_functions_in_tables(module);
  std::map<const GlobalValue*, bool> known;
  std::vector<std::pair<GlobalVariable*, AllocaInst*>> tables;
  for (GlobalVariable& table : module.globals()) {
    if (!table.isConstant() || !table.hasInitializer() || is_fixed(&table, known)) continue;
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
