// NVIDIA's compiler reads more than the source does. It widens loads of neighbours to a vector, and
// moves a load that cannot fault ahead of its condition. Neither is a race of the program's.

#include "compiler/worker/ptx/memory.hpp"
#include "compiler/worker/ptx/passes.hpp"

namespace kjit::ptx {
namespace {

using llvm::LoadInst;

/// A place that takes a loaded value.
struct Need {
  llvm::Instruction* place;
  /// For a select: which of its operands the value is.
  std::optional<bool> if_condition_is;
};

bool may_synchronise(const llvm::Instruction& each) {
  return each.isAtomic() || (llvm::isa<llvm::CallInst>(each) && each.mayReadOrWriteMemory() &&
                             ir::callee_name(&each) != ir::access_mark);
}

/// Whether one short path leads from `load` to `place`, and the thread meets no other on it.
bool follows_closely(const llvm::Instruction& load, const llvm::Instruction* place) {
  for (int steps = 0; place != &load; ++steps) {
    const llvm::BasicBlock* before = place->getParent()->getUniquePredecessor();
    if (steps == 1000 || (place->getPrevNode() == nullptr && before == nullptr)) return false;
    place = place->getPrevNode() != nullptr ? place->getPrevNode() : before->getTerminator();
    if (may_synchronise(*place)) return false;
  }
  return true;
}

/// Nothing if the value may be needed whenever it is loaded.
std::optional<std::vector<Need>> needs_of(LoadInst& load) {
  constexpr std::size_t most_values = 8;
  std::vector<Need> needs;
  std::vector<Value*> values = {&load};
  for (std::size_t i = 0; i < values.size(); ++i) {
    for (const llvm::Use& use : values[i]->uses()) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (llvm::isa<llvm::PHINode>(user) || values.size() + needs.size() > most_values)
        return std::nullopt;
      if (llvm::isa<llvm::SelectInst>(user) && use.getOperandNo() != 0)
        needs.push_back({user, use.getOperandNo() == 1});
      else if (user->getParent() != load.getParent())
        needs.push_back({user, std::nullopt});
      else if (user->isTerminator() || user->mayReadOrWriteMemory())
        return std::nullopt;
      else
        values.push_back(user);
    }
  }
  if (!llvm::all_of(needs, [&](const Need& need) { return follows_closely(load, need.place); }))
    return std::nullopt;
  return needs;
}

/// The loads that a mark stands for. Under checks they are volatile, so all are still there.
std::vector<LoadInst*> lanes_of(llvm::CallInst& mark) {
  std::vector<LoadInst*> lanes;
  for (llvm::Instruction* each = mark.getNextNode(); each != nullptr; each = each->getNextNode()) {
    if (auto* load = llvm::dyn_cast<LoadInst>(each)) {
      if (load->hasMetadata(lane_mark)) lanes.push_back(load);
    } else if (each->mayReadOrWriteMemory()) {
      break;
    }
  }
  return lanes;
}

void mark_lane(const llvm::CallInst& whole, LoadInst& lane, const Need& need) {
  Builder builder(need.place);
  Value* bytes = builder.getInt64(ir::size_of(*lane.getModule(), lane.getType()));
  if (need.if_condition_is) {
    Value* condition = need.place->getOperand(0);
    bytes = builder.CreateSelect(*need.if_condition_is ? condition : builder.CreateNot(condition),
                                 bytes, builder.getInt64(0));
  }
  llvm::Instruction* mark = builder.Insert(whole.clone());
  mark->setOperand(ir::access_pointer, lane.getPointerOperand());
  mark->setOperand(ir::access_bytes, bytes);
  mark->setOperand(ir::access_alignment, builder.getInt32(1));
}

}  // namespace

void narrow_reads(llvm::Function& function) {
  std::vector<std::pair<llvm::CallInst*, std::vector<LoadInst*>>> reads;
  for (llvm::CallInst* mark : ir::all_in<llvm::CallInst>(function)) {
    if (ir::callee_name(mark) == ir::access_mark) reads.emplace_back(mark, lanes_of(*mark));
  }
  for (const auto& [mark, lanes] : reads) {
    if (llvm::none_of(lanes, [](LoadInst* lane) { return needs_of(*lane).has_value(); })) continue;
    for (LoadInst* lane : lanes) {
      for (const Need& need : needs_of(*lane).value_or(std::vector<Need>{{lane, std::nullopt}}))
        mark_lane(*mark, *lane, need);
    }
    Builder builder(mark);
    mark->setOperand(ir::access_flags, builder.CreateOr(mark->getOperand(ir::access_flags),
                                                        simt::MemoryAccess::leaves_no_trace));
  }
}

}  // namespace kjit::ptx
