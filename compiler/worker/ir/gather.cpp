// Where a deferred atomic goes:
//
//   one address for all    into a register. At the end, a GPU's warps and then its block combine
//                          theirs, and one atomic goes to the target.
//   any other              into the target's table, if it has one in this launch, and else to the
//                          target. A warp whose lanes all have one address first combines them.
//                          At the end, each cell that has changed goes to the target.

#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/recompute.hpp"
#include "compiler/worker/ir/shared_memory.hpp"
#include "compiler/worker/ir/views.hpp"

namespace kjit::ir {
namespace {

class Gatherer {
 public:
  explicit Gatherer(VariantIr& variant)
      : variant_(&variant), is_gpu_(variant.is_for_gpu), builder_(variant.module->getContext()) {}

  void gather() {
    Function& kernel = variant_->thread();
    for (CallInst* call : all_in<CallInst>(kernel)) {
      if (is_deferred_atomic(callee_name(call))) expand(*call);
    }
    variant_->partial_bytes = slots_.size() * slot_bytes;
    // A kernel that fits its device must still do so.
    if (is_gpu_ && !slots_.empty() && !has_large_shared_memory(*variant_->module)) {
      Type* type = bytes_type(kernel.getContext(), variant_->partial_bytes);
      of_block_ = new GlobalVariable(*variant_->module, type, false, GlobalValue::InternalLinkage,
                                     UndefValue::get(type), "partials");
      of_block_->setAlignment(Align(slot_bytes));
      of_block_->setSection(shared_section);
    }

    Function* thread = begin_replacement(kernel, builder_);
    builder_.SetInsertPoint(builder_.CreateRetVoid());
    CallInst* run = nullptr;
    Value* fresh = nullptr;
    in_phase(Phase::begin, [&] { begin(); });
    in_phase(Phase::end, [&] { end(); });
    in_phase(Phase::run, [&] {
      // Each logical thread starts afresh, so that the CPU's loop over them has a plain reduction,
      // whichever way they branch.
      fresh = make_local(*thread, variant_->partial_bytes, Align(slot_bytes));
      clear(fresh);
      run = builder_.CreateCall(&kernel, SmallVector<Value*>(make_pointer_range(thread->args())));
      for (const auto& [number, slot] : enumerate(slots_)) {
        const Operation& operation = slot.site->operation;
        Value* partial =
            builder_.CreateLoad(operation.identity()->getType(), slot_in(fresh, number));
        operation.update(builder_, slot_in(pointer("kjit_partials"), number), partial, false);
      }
    });
    inline_call(*run);
    replace_calls(*thread, "kjit_fresh_partials", [&](Builder&, CallInst&) { return fresh; });
    finish_replacement(*thread, kernel);
    describe_natives(*variant_->module);
  }

 private:
  static constexpr std::uint64_t slot_bytes = 8;
  static constexpr std::size_t most_slots = 64;
  static constexpr unsigned warp = 32;

  /// A register, and the address that it stands for.
  struct Slot {
    const AtomicSite* site;
    Value* target;
  };

  struct Table {
    Value* start;
    /// 0 in a launch that keeps none.
    Value* bytes;
    Value* target;
  };

  Value* word(StringRef native) { return call_named(builder_, native, builder_.getInt32Ty()); }
  Value* pointer(StringRef native) { return call_named(builder_, native, builder_.getPtrTy()); }
  /// The number of this thread among those that share tables, and how many they are.
  Value* sweeper() { return is_gpu_ ? word("kjit_sweeper") : builder_.getInt32(0); }
  Value* sweepers() { return is_gpu_ ? word("kjit_sweepers") : builder_.getInt32(1); }
  Value* is_first_lane() { return builder_.CreateIsNull(builder_.CreateAnd(sweeper(), warp - 1)); }
  Value* slot_in(Value* all, std::size_t slot) {
    return at_offset(builder_, all, slot * slot_bytes);
  }

  void barrier() {
    if (is_gpu_) call_named(builder_, "kjit_barrier", builder_.getVoidTy());
  }

  void in_phase(Phase phase, function_ref<void()> body) {
    Value* wanted = builder_.getInt32(static_cast<unsigned>(phase));
    emit_if(builder_, builder_.CreateICmpEQ(word("kjit_phase"), wanted), body);
  }

  /// Tables lie in the order of their Reductions; the launch lays them out in the same way.
  Table table_of(const ReductionTarget& wanted) {
    Function& function = *builder_.GetInsertBlock()->getParent();
    Value* offset = builder_.getInt64(0);
    for (unsigned number = 0;; ++number) {
      const unsigned leaf = variant_->entry.traits.reductions[number].leaf;
      Value* size = dense_size(builder_, *variant_, *function.getArg(leaf));
      Value* all = builder_.CreateMul(size, builder_.getInt64(variant_->leaves[leaf].dtype.size()));
      Value* is_kept =
          builder_.CreateIsNotNull(builder_.CreateAnd(word("kjit_kept_tables"), 1U << number));
      Value* bytes = builder_.CreateSelect(is_kept, all, builder_.getInt64(0));
      if (number == wanted.number) {
        Value* start = builder_.CreateInBoundsPtrAdd(pointer("kjit_tables"), offset);
        return {start, bytes,
                builder_.CreateLoad(builder_.getPtrTy(), function.getArg(leaf), "data")};
      }
      offset = builder_.CreateAdd(offset, builder_.CreateAdd(bytes, builder_.getInt64(15)));
      offset = builder_.CreateAnd(offset, ~std::uint64_t{15});
    }
  }

  Value* shuffle_down(Value* value, unsigned distance) {
    const unsigned bits = value->getType()->getScalarSizeInBits();
    Value* whole = builder_.CreateBitCast(value, builder_.getIntNTy(bits));
    Value* result = Constant::getNullValue(whole->getType());
    for (unsigned at = 0; at < bits; at += 32) {
      Value* part = builder_.CreateTrunc(builder_.CreateLShr(whole, at), builder_.getInt32Ty());
      part = call_named(
          builder_, "kjit_shuffle_down", builder_.getInt32Ty(),
          {builder_.getInt32(~0U), part, builder_.getInt32(distance), builder_.getInt32(warp)});
      result = builder_.CreateOr(
          builder_.CreateShl(builder_.CreateZExt(part, whole->getType()), at), result);
    }
    return builder_.CreateBitCast(result, value->getType());
  }

  /// For the warp's first lane. A kernel's own block may end in mid-warp.
  Value* combine_warp(const Operation& operation, Value* partial) {
    const KernelTraits& traits = variant_->entry.traits;
    const auto threads = static_cast<unsigned>(traits.block_threads());
    for (unsigned distance = warp / 2; distance > 0; distance /= 2) {
      Value* both = operation.combine(builder_, partial, shuffle_down(partial, distance));
      if (!traits.block.empty() && threads % warp != 0) {
        Value* other = builder_.CreateAdd(sweeper(), builder_.getInt32(distance));
        both = builder_.CreateSelect(builder_.CreateICmpULT(other, builder_.getInt32(threads)),
                                     both, partial);
      }
      partial = both;
    }
    return partial;
  }

  std::optional<std::size_t> slot_for(const AtomicSite& site, Value* target) {
    if (site.spread != AtomicSite::Spread::none) return std::nullopt;
    const auto found = find_if(slots_, [&](const Slot& slot) {
      return slot.site == &site ||
             (slot.target == target && slot.site->operation == site.operation);
    });
    if (found != slots_.end()) return found - slots_.begin();
    if (slots_.size() == most_slots || !is_recomputable(target)) return std::nullopt;
    slots_.push_back({&site, target});
    return slots_.size() - 1;
  }

  void expand(CallInst& call) {
    const auto index = [&](unsigned operand) {
      return cast<ConstantInt>(call.getArgOperand(operand))->getZExtValue();
    };
    const ReductionTarget& target = variant_->targets[index(0)];
    const AtomicSite& site = target.sites[index(1)];
    const Operation& operation = site.operation;
    Value* address = call.getArgOperand(2);
    builder_.SetInsertPoint(&call);
    Value* partial = operation.to_partial(builder_, call.getArgOperand(3));
    const auto deliver_own = [&] { deliver(target, operation, address, partial); };
    if (const auto slot = slot_for(site, address)) {
      operation.update(builder_, slot_in(pointer("kjit_fresh_partials"), *slot), partial, false);
    } else if (is_gpu_ && (site.spread != AtomicSite::Spread::scatter || operation.rounds())) {
      // A GPU adds floats in shared memory by a loop, in which lanes with one address take turns.
      const auto deliver_warps = [&] {
        Value* all = combine_warp(operation, partial);
        emit_if(builder_, is_first_lane(), [&] { deliver(target, operation, address, all); });
      };
      emit_if(builder_, call_named(builder_, "kjit_warp_shares", builder_.getInt1Ty(), {address}),
              deliver_warps, deliver_own);
    } else {
      deliver_own();
    }
    call.eraseFromParent();
  }

  void deliver(const ReductionTarget& target, const Operation& operation, Value* address,
               Value* partial) {
    const auto apply = [&] { operation.apply(builder_, address, partial); };
    if (target.cells.empty()) return apply();
    const Table table = table_of(target);
    Value* offset = builder_.CreatePtrDiff(builder_.getInt8Ty(), address, table.target);
    const auto keep = [&] {
      operation.update(builder_, builder_.CreateInBoundsPtrAdd(table.start, offset), partial,
                       is_gpu_);
    };
    emit_if(builder_, builder_.CreateICmpULT(offset, table.bytes), keep, apply);
  }

  /// Shares the cells of all tables out among the sweepers. `work` gets each, and its target.
  void for_each_cell(function_ref<void(const Operation&, Value*, Value*)> work) {
    for (const ReductionTarget& target : variant_->targets) {
      if (target.cells.empty()) continue;
      const Table table = table_of(target);
      Value* period = builder_.getInt32(static_cast<unsigned>(target.period));
      Value* first = builder_.CreateNSWMul(sweeper(), period);
      Value* step = builder_.CreateNSWMul(sweepers(), period);
      Value* bytes = builder_.CreateTrunc(table.bytes, builder_.getInt32Ty());
      emit_loop(builder_, first, bytes, step, [&](Value* start) {
        for (const auto& [offset, operation] : target.cells) {
          Value* at = builder_.CreateNSWAdd(builder_.CreateZExt(start, builder_.getInt64Ty()),
                                            builder_.getInt64(offset));
          Value* cell = builder_.CreateInBoundsPtrAdd(table.start, at);
          work(operation, cell, builder_.CreateInBoundsPtrAdd(table.target, at));
        }
      });
    }
  }

  /// `target` is only computed if there is something to do, as it may else be no address at all.
  void flush(const Operation& operation, Value* cell, function_ref<Value*()> target) {
    Value* partial = builder_.CreateLoad(operation.identity()->getType(), cell);
    Type* bits = builder_.getIntNTy(static_cast<unsigned>(operation.bytes() * 8));
    Value* has_changed = builder_.CreateICmpNE(builder_.CreateBitCast(partial, bits),
                                               builder_.CreateBitCast(operation.identity(), bits));
    emit_if(builder_, has_changed, [&] { operation.apply(builder_, target(), partial); });
  }

  void clear(Value* partials) {
    for (const auto& [number, slot] : enumerate(slots_))
      builder_.CreateStore(slot.site->operation.identity(), slot_in(partials, number));
  }

  void begin() {
    clear(pointer("kjit_partials"));
    if (of_block_ != nullptr)
      emit_if(builder_, builder_.CreateIsNull(sweeper()), [&] { clear(of_block_); });
    for_each_cell([&](const Operation& operation, Value* cell, Value*) {
      builder_.CreateStore(operation.identity(), cell);
    });
    barrier();
  }

  void end() {
    Value* own = pointer("kjit_partials");
    for (std::size_t i = 0; is_gpu_ && i < slots_.size(); ++i) {
      const Operation& operation = slots_[i].site->operation;
      Value* all = combine_warp(
          operation, builder_.CreateLoad(operation.identity()->getType(), slot_in(own, i)));
      builder_.CreateStore(all, slot_in(own, i));
      if (of_block_ != nullptr)
        emit_if(builder_, is_first_lane(),
                [&] { operation.update(builder_, slot_in(of_block_, i), all, true); });
    }
    barrier();
    emit_if(builder_, of_block_ != nullptr ? builder_.CreateIsNull(sweeper()) : is_first_lane(),
            [&] {
              for (std::size_t i = 0; i < slots_.size(); ++i) {
                flush(slots_[i].site->operation, slot_in(of_block_ != nullptr ? of_block_ : own, i),
                      [&] { return recompute(builder_, slots_[i].target); });
              }
            });
    for_each_cell([&](const Operation& operation, Value* cell, Value* target) {
      flush(operation, cell, [&] { return target; });
    });
  }

  VariantIr* variant_;
  bool is_gpu_;
  Builder builder_;
  std::vector<Slot> slots_;
  /// On a GPU, the block's partial for each slot. Without it, each warp flushes its own.
  GlobalVariable* of_block_ = nullptr;
};

}  // namespace

void gather_atomics(VariantIr& variant) { Gatherer(variant).gather(); }

}  // namespace kjit::ir
