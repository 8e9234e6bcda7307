// A dense View's elements are aligned as `dense_alignment` says, which is more than C++ knows of a
// `vec4`. Told so, NVRTC moves neighbouring members at once.

#include <llvm/Transforms/Utils/Local.h>

#include "compiler/worker/ir/views.hpp"

namespace kjit::ir {
namespace {

Align alignment_of(const VariantIr& variant, Value* pointer) {
  const std::optional<Field> field = field_at(variant, pointer);
  if (!field) return getKnownAlignment(pointer, variant.module->getDataLayout());
  return commonAlignment(Align(dense_alignment(located_bytes(*field->element))),
                         static_cast<std::uint64_t>(field->offset));
}

void raise_alignment(const VariantIr& variant, Instruction& access) {
  const auto raised = [&](MaybeAlign known, Value* pointer) {
    return std::max(known.valueOrOne(), alignment_of(variant, pointer));
  };
  if (auto* load = dyn_cast<LoadInst>(&access))
    load->setAlignment(raised(load->getAlign(), load->getPointerOperand()));
  if (auto* store = dyn_cast<StoreInst>(&access))
    store->setAlignment(raised(store->getAlign(), store->getPointerOperand()));
  if (auto* write = dyn_cast<MemIntrinsic>(&access))
    write->setDestAlignment(raised(write->getDestAlign(), write->getRawDest()));
  if (auto* copy = dyn_cast<MemTransferInst>(&access))
    copy->setSourceAlignment(raised(copy->getSourceAlign(), copy->getRawSource()));
}

std::optional<Field> field_added_to(const VariantIr& variant, const Instruction& each) {
  const auto* atomic = dyn_cast<AtomicRMWInst>(&each);
  if (atomic == nullptr || !Operation::of(each) || !each.getType()->isFloatTy() ||
      atomic->getOperation() != AtomicRMWInst::FAdd)
    return std::nullopt;
  return field_at(variant, atomic->getPointerOperand());
}

/// The additions to neighbouring floats that start with this one, with no other access between.
/// They are as many as one aligned access can hold.
SmallVector<Instruction*> run_of_additions(const VariantIr& variant, Instruction& first) {
  SmallVector<Instruction*> run;
  const std::optional<Field> start = field_added_to(variant, first);
  if (!start) return run;
  const std::uint64_t most = alignment_of(variant, first.getOperand(0)).value() / sizeof(float);
  for (Instruction* next = &first; next != nullptr && run.size() < most;
       next = next->getNextNode()) {
    if (!next->mayReadOrWriteMemory() || callee_name(next) == "kjit_locate") continue;
    const std::optional<Field> field = field_added_to(variant, *next);
    if (!field || field->element != start->element ||
        field->offset - start->offset != static_cast<std::int64_t>(run.size() * sizeof(float)))
      break;
    run.push_back(next);
  }
  run.resize(bit_floor(run.size()));
  return run;
}

}  // namespace

void align_elements(VariantIr& variant) {
  for (Instruction* each : all_in(variant.thread())) raise_alignment(variant, *each);
  for (BasicBlock& block : variant.thread()) {
    for (Instruction* each = &block.front(); each != nullptr; each = each->getNextNode()) {
      const SmallVector<Instruction*> run = run_of_additions(variant, *each);
      if (run.size() < 2) continue;
      SmallVector<Value*> arguments = {each->getOperand(0)};
      for (const Instruction* addition : run) arguments.push_back(addition->getOperand(1));
      Builder builder(run.back());
      each = call_named(builder, run.size() == 2 ? "kjit_add_2_floats" : "kjit_add_4_floats",
                        builder.getVoidTy(), arguments);
      for (Instruction* addition : run) addition->eraseFromParent();
    }
  }
}

}  // namespace kjit::ir
