#include "compiler/worker/cpu/regions.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "compiler/worker/ir/uniformity.hpp"

namespace kjit {
namespace {

using llvm::AllocaInst;
using llvm::BasicBlock;
using llvm::Instruction;
using llvm::Value;

class RegionSplitter {
 public:
  RegionSplitter(llvm::Function& thread, const BlockFacts& block)
      : thread_(&thread), block_(block) {}

  Regions split() {
    llvm::removeUnreachableBlocks(*thread_);
    const llvm::SmallPtrSet<const Value*, 32> common = find_common();
    for (llvm::CallInst* call : ir::all_in<llvm::CallInst>(*thread_)) {
      if (ir::callee_name(call) != "kjit_pause") continue;
      BasicBlock* before = call->getParent();
      pauses_.insert({before->splitBasicBlock(call), {before}});
      call->eraseFromParent();
    }
    if (pauses_.empty()) return {1, 0};
    BasicBlock* start = &thread_->getEntryBlock();
    ir::Builder entry(BasicBlock::Create(thread_->getContext(), "", thread_, start));
    llvm::SwitchInst* choice = entry.CreateSwitch(thread_->getArg(thread_region), start);
    entry.SetInsertPoint(choice);
    frame_bytes_ = 2 * most_common_bytes;
    move_locals(entry);

    llvm::MapVector<Instruction*, AllocaInst*> carried;
    for (Instruction* each : ir::all_in(*thread_)) {
      if (each->getParent() != choice->getParent() && note_where_live(*each))
        carried.insert({each, entry.CreateAlloca(each->getType())});
    }
    for (const auto& [value, variable] : carried) {
      if (cost_to_recompute(value) <= most_recomputed) continue;
      const std::uint64_t offset = next_slots_.size() * common_slot_bytes;
      if (common.contains(value) && offset < most_common_bytes &&
          ir::size_of(*thread_->getParent(), value->getType()) <= common_slot_bytes) {
        Value* frames = thread_->getArg(thread_frames);
        slots_[value] = ir::at_offset(entry, frames, offset);
        next_slots_[value] = ir::at_offset(entry, frames, most_common_bytes + offset);
      } else {
        slots_[value] = make_room(entry, value->getType());
      }
    }
    std::vector<BasicBlock*> resumptions;
    for (const auto& [after, pause] : pauses_) {
      ir::Builder resume(
          resumptions.emplace_back(BasicBlock::Create(thread_->getContext(), "", thread_, after)));
      // A loop that writes one place only on some paths is not vectorised.
      if (!block_.can_stop) {
        for (const auto& [value, slot] : next_slots_)
          resume.CreateStore(llvm::Constant::getNullValue(value->getType()), slot);
      }
      llvm::DenseMap<Value*, Value*> copies;
      for (Instruction* value : pause.live)
        resume.CreateStore(restored(resume, value, copies), carried[value]);
      resume.CreateBr(after);
    }
    for (const auto& [value, variable] : carried) keep_in(*value, *variable);
    for (const auto& [after, pause] : pauses_) {
      const unsigned number = choice->getNumCases() + 1;
      end_at(pause, number, carried);
      choice->addCase(entry.getInt32(number), resumptions[number - 1]);
    }
    llvm::DominatorTree dominators(*thread_);
    llvm::PromoteMemToReg(llvm::to_vector(llvm::make_second_range(carried)), dominators);
    return {choice->getNumCases() + 1, llvm::alignTo(frame_bytes_, 4096),
            next_slots_.empty() ? 0 : most_common_bytes};
  }

 private:
  static constexpr unsigned most_recomputed = 16;
  static constexpr std::uint64_t common_slot_bytes = 8;
  static constexpr std::uint64_t most_common_bytes = 128;

  struct Pause {
    BasicBlock* before;
    std::vector<Instruction*> live{};
  };

  bool may_differ(const Instruction& each) const {
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&each)) {
      llvm::APInt offset(64, 0);
      const Value* object = load->getPointerOperand()->stripAndAccumulateConstantOffsets(
          thread_->getDataLayout(), offset, true);
      return object != thread_->getArg(thread_arguments) &&
             (object != thread_->getArg(thread_state) || offset.uge(block_.common_state_bytes));
    }
    return llvm::isa<AllocaInst, llvm::FreezeInst>(each) ||
           (each.mayReadFromMemory() && !each.use_empty()) ||
           llvm::is_contained(each.operand_values(), thread_->getArg(thread_local_id));
  }

  /// What all threads have alike, such as the counter of a loop around a pause. The vectoriser can
  /// then tell that `tile[id + step]` is a plain row.
  llvm::SmallPtrSet<const Value*, 32> find_common() const {
    llvm::SmallPtrSet<const Value*, 32> common;
    if (block_.threads == 0 || !block_.pauses_together) return common;
    if (const auto differing = ir::find_differing(
            *thread_, "kjit_pause", [&](const Instruction& each) { return may_differ(each); })) {
      for (const Instruction& each : instructions(*thread_)) {
        if (!differing->contains(&each)) common.insert(&each);
      }
    }
    return common;
  }

  /// This thread's element of a new array.
  Value* make_room(ir::Builder& entry, std::uint64_t bytes, llvm::Align alignment) {
    bytes = llvm::alignTo(bytes, alignment);
    // The odd cache line keeps the arrays from competing for one set of the cache.
    const std::uint64_t start =
        llvm::alignTo(frame_bytes_ + 64, std::max(alignment, llvm::Align(64)));
    frame_bytes_ = start + (bytes * block_.threads);
    return entry.CreateInBoundsGEP(ir::bytes_type(entry.getContext(), bytes),
                                   ir::at_offset(entry, thread_->getArg(thread_frames), start),
                                   thread_->getArg(thread_local_id));
  }

  Value* make_room(ir::Builder& entry, llvm::Type* type) {
    return make_room(entry, ir::size_of(*thread_->getParent(), type),
                     thread_->getDataLayout().getABITypeAlign(type));
  }

  void move_locals(ir::Builder& entry) {
    for (llvm::LifetimeIntrinsic* marker : ir::all_in<llvm::LifetimeIntrinsic>(*thread_))
      marker->eraseFromParent();
    for (AllocaInst* local : ir::all_in<AllocaInst>(*thread_))
      ir::replace(local,
                  make_room(entry, local->getAllocationSize(thread_->getDataLayout()).value(),
                            local->getAlign()));
  }

  /// Adds the value to each pause that it outlives. False if there is none.
  bool note_where_live(Instruction& value) {
    llvm::SmallPtrSet<BasicBlock*, 16> seen = {value.getParent()};
    llvm::SmallVector<BasicBlock*> rest;
    for (const llvm::Use& use : value.uses()) rest.push_back(place_of(use)->getParent());
    bool is_live = false;
    while (!rest.empty()) {
      BasicBlock* block = rest.pop_back_val();
      if (!seen.insert(block).second) continue;
      if (auto* const pause = pauses_.find(block); pause != pauses_.end()) {
        pause->second.live.push_back(&value);
        is_live = true;
      }
      llvm::append_range(rest, llvm::predecessors(block));
    }
    return is_live;
  }

  /// A phi uses a value at the end of the block that it comes from.
  static Instruction* place_of(const llvm::Use& use) {
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator()
                          : llvm::cast<Instruction>(use.getUser());
  }

  bool is_at_hand(const Value* value) const {
    const auto* instruction = llvm::dyn_cast<Instruction>(value);
    return instruction == nullptr || instruction->getParent()->isEntryBlock();
  }

  bool can_be_repeated(const Instruction& instruction) const {
    if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      const Value* object = llvm::getUnderlyingObject(load->getPointerOperand(), 0);
      return object == thread_->getArg(thread_state) || object == thread_->getArg(thread_arguments);
    }
    return !llvm::isa<llvm::PHINode, llvm::FreezeInst>(instruction) &&
           !instruction.mayReadOrWriteMemory() && llvm::isSafeToSpeculativelyExecute(&instruction);
  }

  unsigned cost_to_recompute(Value* value) {
    if (is_at_hand(value)) return 0;
    if (const auto known = costs_.find(value); known != costs_.end()) return known->second;
    const auto& instruction = *llvm::cast<Instruction>(value);
    unsigned cost = can_be_repeated(instruction) ? 1 : most_recomputed + 1;
    for (Value* operand : instruction.operands()) {
      if (cost <= most_recomputed) cost += cost_to_recompute(operand);
    }
    return costs_[value] = cost;
  }

  Value* restored(ir::Builder& resume, Value* value, llvm::DenseMap<Value*, Value*>& copies) {
    if (is_at_hand(value)) return value;
    if (Value* known = copies.lookup(value)) return known;
    if (Value* slot = slots_.lookup(value)) return resume.CreateLoad(value->getType(), slot);
    Instruction* copy = llvm::cast<Instruction>(value)->clone();
    for (llvm::Use& operand : copy->operands()) operand.set(restored(resume, operand, copies));
    return copies[value] = resume.Insert(copy);
  }

  static void keep_in(Instruction& value, AllocaInst& variable) {
    llvm::DenseMap<Instruction*, Value*> loads;  // A phi must have one value for each block.
    for (llvm::Use& use : llvm::make_early_inc_range(value.uses())) {
      Value*& load = loads[place_of(use)];
      if (load == nullptr) load = ir::Builder(place_of(use)).CreateLoad(value.getType(), &variable);
      use.set(load);
    }
    ir::Builder(&*value.getInsertionPointAfterDef().value()).CreateStore(&value, &variable);
  }

  void end_at(const Pause& pause, unsigned number,
              llvm::MapVector<Instruction*, AllocaInst*>& carried) {
    ir::Builder builder(pause.before->getTerminator());
    for (Instruction* value : pause.live) {
      if (Value* slot =
              next_slots_.contains(value) ? next_slots_.lookup(value) : slots_.lookup(value))
        builder.CreateStore(builder.CreateLoad(value->getType(), carried[value]), slot);
    }
    ir::call_named(builder, "kjit_stand_at", builder.getVoidTy(),
                   {thread_->getArg(thread_state), builder.getInt32(number)});
    builder.CreateRetVoid();
    pause.before->back().eraseFromParent();
  }

  llvm::Function* thread_;
  BlockFacts block_;
  /// By the block that follows each.
  llvm::MapVector<BasicBlock*, Pause> pauses_;
  llvm::DenseMap<Value*, unsigned> costs_;
  llvm::DenseMap<Value*, Value*> slots_;
  /// Where a value that all threads have alike is written, as later threads still read its slot.
  llvm::MapVector<Value*, Value*> next_slots_;
  std::uint64_t frame_bytes_ = 0;
};

}  // namespace

Regions split_into_regions(llvm::Function& thread, const BlockFacts& block) {
  return RegionSplitter(thread, block).split();
}

void allow_lock_step(llvm::Function& thread, llvm::Function& runner) {
  llvm::LLVMContext& context = thread.getContext();
  llvm::MDNode* group = llvm::MDNode::getDistinct(context, {});
  for (Instruction& each : instructions(thread)) {
    const Value* pointer = llvm::getLoadStorePointerOperand(&each);
    if (pointer != nullptr && llvm::getUnderlyingObject(pointer, 0) != thread.getArg(thread_state))
      each.setMetadata(llvm::LLVMContext::MD_access_group, group);
  }
  const llvm::DominatorTree dominators(runner);
  const llvm::LoopInfo loops(dominators);
  for (llvm::CallInst* call : ir::all_in<llvm::CallInst>(runner)) {
    const llvm::Loop* loop = loops.getLoopFor(call->getParent());
    if (call->getCalledFunction() != &thread || loop == nullptr || !loop->isInnermost()) continue;
    // The harness's own arrays, which have an element for each thread.
    for (BasicBlock* block : loop->blocks()) {
      for (Instruction& each : *block) {
        const auto* element = llvm::dyn_cast_or_null<llvm::GetElementPtrInst>(
            llvm::getLoadStorePointerOperand(&each));
        if (element != nullptr && !element->hasAllConstantIndices())
          each.setMetadata(llvm::LLVMContext::MD_access_group, group);
      }
    }
    llvm::MDNode* property = llvm::MDNode::get(
        context, {llvm::MDString::get(context, "llvm.loop.parallel_accesses"), group});
    loop->setLoopID(llvm::makePostTransformationMetadata(context, loop->getLoopID(), {}, property));
  }
}

}  // namespace kjit
