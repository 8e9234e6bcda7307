#include "compiler/worker/ir/usage.hpp"

#include "compiler/worker/ir/operation.hpp"

namespace kjit::ir {
namespace {

void add_usage_through(Value& start, ArrayUse& usage) {
  SmallPtrSet<Value*, 16> seen;
  for (SmallVector<Value*> rest = {&start}; !rest.empty();) {
    Value* pointer = rest.pop_back_val();
    if (!seen.insert(pointer).second) continue;
    for (const Use& use : pointer->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      const bool is_first = use.getOperandNo() == 0;
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user) || callee_name(user) == "kjit_locate") {
        rest.push_back(user);
      } else if (isa<LoadInst>(user) || (isa<MemTransferInst>(user) && !is_first)) {
        usage.reads = true;
      } else if (isa<StoreInst>(user)
                     ? !is_first
                     : is_first && (isa<MemIntrinsic>(user) || Operation::of(*user))) {
        usage.writes = true;
      } else if (!isa<ICmpInst>(user) && callee_name(user) != "kjit_view_name") {
        usage = {true, true};
      }
    }
  }
}

/// The address is the leaf's first word.
ArrayUse usage_of_array(Argument& leaf) {
  ArrayUse usage;
  for (User* user : leaf.users()) {
    const auto* field = dyn_cast<GetElementPtrInst>(user);
    if (field != nullptr && field->hasAllConstantIndices() && !field->hasAllZeroIndices()) continue;
    if (!isa<LoadInst>(user)) return {true, true};
    add_usage_through(*user, usage);
  }
  return usage;
}

}  // namespace

std::vector<ArrayUse> find_usage(Function& thread, const std::vector<Parameter>& leaves) {
  std::vector<ArrayUse> all;
  for (Argument& leaf : thread.args()) {
    const bool is_value = leaves[leaf.getArgNo()].kind == Parameter::Kind::value;
    all.push_back(is_value ? ArrayUse{.reads = !leaf.use_empty()} : usage_of_array(leaf));
    all.back().writes &= leaves[leaf.getArgNo()].writable;
  }
  all.emplace_back();
  for (Instruction& each : instructions(thread)) {
    if (callee_name(&each) == "kjit_variables") add_usage_through(each, all.back());
  }
  return all;
}

}  // namespace kjit::ir
