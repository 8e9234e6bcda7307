#include "compiler/worker/ir/usage.hpp"

#include "compiler/worker/ir/companions.hpp"
#include "compiler/worker/ir/operation.hpp"

namespace kjit::ir {
namespace {

/// The loads and stores of one array.
using Accesses = SmallVector<Instruction*>;

void add_usage_through(Value& start, ArrayUse& usage, Accesses& accesses) {
  SmallPtrSet<Value*, 16> seen;
  for (SmallVector<Value*> rest = {&start}; !rest.empty();) {
    Value* pointer = rest.pop_back_val();
    if (!seen.insert(pointer).second) continue;
    for (const Use& use : pointer->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      const bool is_first = use.getOperandNo() == 0;
      if (getLoadStorePointerOperand(user) == pointer) accesses.push_back(user);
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
ArrayUse usage_of_array(Argument& leaf, Accesses& accesses) {
  ArrayUse usage;
  for (User* user : leaf.users()) {
    const auto* field = dyn_cast<GetElementPtrInst>(user);
    if (field != nullptr && field->hasAllConstantIndices() && !field->hasAllZeroIndices()) continue;
    if (!isa<LoadInst>(user)) return {true, true};
    add_usage_through(*user, usage, accesses);
  }
  return usage;
}

bool holds_only_integers(const Parameter& leaf) {
  const MemberMap members = members_in(leaf.dtype);
  return leaf.kind != Parameter::Kind::value && !members.empty() && !has_reals(members);
}

/// The values that integer arithmetic makes of these.
DenseSet<Value*> bits_from(ArrayRef<Instruction*> seeds) {
  return downstream_of(seeds, [](const Instruction& each) {
    return each.getType()->isIntegerTy() && !isa<ICmpInst, LoadInst>(each);
  });
}

void find_casts(Function& thread, const std::vector<Parameter>& leaves, ArrayRef<Accesses> accesses,
                std::vector<ArrayUse>& usage) {
  // Where floating-point numbers become integers, and the integers that become such numbers.
  Accesses sources;
  SmallVector<Value*> sinks;
  for (BitCastInst* each : all_in<BitCastInst>(thread))
    each->getType()->isIntegerTy() ? sources.push_back(each) : sinks.push_back(each->getOperand(0));
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    for (Instruction* each : accesses[i]) {
      if (!has_reals(members_in(leaves[i].dtype)) || !getLoadStoreType(each)->isIntegerTy())
        continue;
      isa<LoadInst>(each) ? sources.push_back(each) : sinks.push_back(each->getOperand(0));
    }
  }
  const DenseSet<Value*> of_reals = bits_from(sources);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (!holds_only_integers(leaves[i])) continue;
    Accesses loads;
    for (Instruction* each : accesses[i]) {
      usage[i].casts |= getLoadStoreType(each)->isFloatingPointTy() ||
                        (isa<StoreInst>(each) && of_reals.contains(each->getOperand(0)));
      if (isa<LoadInst>(each)) loads.push_back(each);
    }
    if (sinks.empty()) continue;
    const DenseSet<Value*> loaded = bits_from(loads);
    usage[i].casts |= any_of(sinks, [&](Value* each) { return loaded.contains(each); });
  }
}

}  // namespace

std::vector<ArrayUse> find_usage(Function& thread, const std::vector<Parameter>& leaves) {
  std::vector<ArrayUse> all;
  std::vector<Accesses> accesses(leaves.size() + 1);
  for (Argument& leaf : thread.args()) {
    const bool is_value = leaves[leaf.getArgNo()].kind == Parameter::Kind::value;
    all.push_back(is_value ? ArrayUse{.reads = !leaf.use_empty()}
                           : usage_of_array(leaf, accesses[leaf.getArgNo()]));
    all.back().writes &= leaves[leaf.getArgNo()].writable;
  }
  all.emplace_back();
  for (Instruction& each : instructions(thread)) {
    if (callee_name(&each) == "kjit_variables")
      add_usage_through(each, all.back(), accesses.back());
  }
  if (any_of(leaves, holds_only_integers)) find_casts(thread, leaves, accesses, all);
  return all;
}

}  // namespace kjit::ir
