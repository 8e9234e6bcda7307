#include "compiler/worker/ir/uniformity.hpp"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/PatternMatch.h>

namespace kjit::ir {
namespace {

bool may_differ_within_block(const Instruction& each) {
  const StringRef name = callee_name(&each);
  return (tells_position(each) && !name.starts_with("kjit_block_")) || isa<AllocaInst>(each) ||
         each.isAtomic() || (isa<CallInst>(each) && each.mayWriteToMemory() && !each.use_empty());
}

}  // namespace

bool tests_for_leader(const Instruction& instruction) {
  using namespace PatternMatch;
  ICmpInst::Predicate predicate{};
  Value* id = nullptr;
  if (!match(&instruction, m_c_ICmp(predicate, m_Value(id), m_Zero())) ||
      !ICmpInst::isEquality(predicate))
    return false;
  while (isa<CastInst>(id) && id->getType()->getScalarSizeInBits() >= 32)
    id = cast<CastInst>(id)->getOperand(0);
  return callee_name(id) == "kjit_local_id";
}

bool is_only_for_leader(const Instruction& instruction) {
  const DominatorTree dominators(const_cast<Function&>(*instruction.getFunction()));
  for (const DomTreeNode* node = dominators.getNode(instruction.getParent()); node != nullptr;
       node = node->getIDom()) {
    const auto* branch = dyn_cast<BranchInst>(node->getBlock()->getTerminator());
    const auto* test = branch != nullptr && branch->isConditional()
                           ? dyn_cast<ICmpInst>(branch->getCondition())
                           : nullptr;
    if (test == nullptr || !tests_for_leader(*test)) continue;
    const BasicBlock* side = branch->getSuccessor(test->isTrueWhenEqual() ? 0 : 1);
    if (dominators.dominates(BasicBlockEdge(node->getBlock(), side), instruction.getParent()))
      return true;
  }
  return false;
}

bool has_uniform_barriers(Function& thread) {
  return find_differing(thread, "kjit_barrier", may_differ_within_block).has_value();
}

std::optional<SetVector<const Value*>> find_differing(
    Function& thread, StringRef barrier, function_ref<bool(const Instruction&)> differs) {
  const PostDominatorTree joins(thread);
  SetVector<const Value*> differing = computed_from(thread, differs);
  for (std::size_t i = 0; i < differing.size(); ++i) {
    differing.insert(differing[i]->user_begin(), differing[i]->user_end());
    const auto* branch = cast<Instruction>(differing[i]);
    if (!branch->isTerminator() || branch->getNumSuccessors() < 2) continue;
    // From here to the join, threads may be apart.
    const BasicBlock* join = joins.getNode(branch->getParent())->getIDom()->getBlock();
    SetVector<const BasicBlock*> apart(succ_begin(branch), succ_end(branch));
    for (std::size_t b = 0; b < apart.size(); ++b) {
      for (const Instruction& each : *apart[b]) {
        if (apart[b] == join && !isa<PHINode>(each)) break;
        if (callee_name(&each) == barrier) return std::nullopt;
        differing.insert(&each);
        if (each.isTerminator()) apart.insert(succ_begin(&each), succ_end(&each));
      }
    }
  }
  return differing;
}

}  // namespace kjit::ir
