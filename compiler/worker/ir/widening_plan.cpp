#include "compiler/worker/ir/widening_plan.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

#include <bit>

#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/views.hpp"

namespace kjit::ir {
namespace {

constexpr std::uint64_t widest_access = 16;

/// How a thread uses its own element of one View.
struct ElementUses {
  std::vector<Instruction*> elements;
  std::vector<Instruction*> writes;
  bool is_read = false;
  bool is_narrow = false;
};

class WideningPlanner {
 public:
  explicit WideningPlanner(const VariantIr& variant)
      : variant_(&variant), thread_(&variant.thread()) {
    for (Instruction& each : instructions(*thread_)) {
      if (is_contained({"kjit_thread_id", "kjit_thread_position"}, callee_name(&each)))
        varying_.insert(&each);
    }
    for (std::size_t i = 0; i < varying_.size(); ++i)
      varying_.insert(varying_[i]->user_begin(), varying_[i]->user_end());
  }

  WideningPlan plan() {
    plan_.obstacle = obstacle_in_code();
    if (!plan_.obstacle.empty()) return plan_;
    for (Argument& leaf : thread_->args()) add_if_own(leaf);
    plan_.obstacle = obstacle_in_accesses();
    if (plan_.obstacle.empty()) plan_.widening.width = static_cast<int>(widest_access / span_);
    return plan_;
  }

 private:
  const char* obstacle_in_code() const {
    constexpr unsigned most_instructions = 600;
    constexpr std::uint64_t most_local_bytes = 1 << 20;  // Each lane has its own.
    const KernelTraits& traits = variant_->entry.traits;
    if (!traits.block.empty()) return "it has blocks";
    if (traits.uses_variables) return "it uses module variables";
    if (traits.can_fail) return "it has checks or assertions";
    SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
    FindFunctionBackedges(*thread_, loops);
    if (!loops.empty()) return "it has a loop";
    if (thread_->getInstructionCount() > most_instructions) return "it is long";
    if (local_bytes(*thread_) > most_local_bytes) return "it has large local arrays";
    for (const Instruction& each : instructions(*thread_)) {
      if (each.isAtomic() || each.isVolatile()) return "it has atomic or volatile accesses";
      if (isa<CallInst>(each) && !isa<IntrinsicInst>(each) && callee_name(&each) != "kjit_locate" &&
          each.mayReadOrWriteMemory())
        return "it calls a function that uses memory";
      for (const Value* object : objects_of(each)) {
        if (!isa<AllocaInst, GlobalVariable, Argument>(object) && view_of(object) == nullptr)
          return "it uses a pointer, or chooses among Views";
      }
    }
    return "";
  }

  /// What it may read or write.
  static SmallVector<const Value*> objects_of(const Instruction& access) {
    SmallVector<const Value*> objects;
    const auto add = [&](const Value* pointer) {
      getUnderlyingObjects(pointer, objects, nullptr, 0);
    };
    if (const Value* pointer = getLoadStorePointerOperand(&access)) add(pointer);
    if (const auto* write = dyn_cast<MemIntrinsic>(&access)) add(write->getRawDest());
    if (const auto* copy = dyn_cast<MemTransferInst>(&access)) add(copy->getRawSource());
    return objects;
  }

  const Argument* view_of(const Value* element) const {
    if (callee_name(element) != "kjit_locate") return nullptr;
    return view_with_data(*variant_, cast<CallInst>(element)->getArgOperand(locate_data));
  }

  /// Whether `index` is the native's result, perhaps kept in 32 bits.
  static bool is_native_result(Value* index, StringRef native, std::optional<int> dimension,
                               ElementUses& uses) {
    using namespace PatternMatch;
    Value* wide = nullptr;
    if (match(index, m_ZExtOrSExt(m_Trunc(m_Value(wide)))) &&
        cast<CastInst>(index)->getSrcTy()->isIntegerTy(32)) {
      uses.is_narrow = true;
      index = wide;
    }
    return callee_name(index) == native &&
           (!dimension || match(cast<CallInst>(index)->getArgOperand(0),
                                m_SpecificInt(static_cast<std::uint64_t>(*dimension))));
  }

  bool is_own_position(Value* offset, int rank, ElementUses& uses) const {
    if (rank == 1) return is_native_result(offset, "kjit_thread_id", std::nullopt, uses);
    if (rank != variant_->entry.traits.launch_rank) return false;
    for (int d = rank - 1; d >= 0; --d) {
      if (callee_name(offset) != "kjit_offset") return false;
      const auto* step = cast<CallInst>(offset);
      if (!is_native_result(step->getArgOperand(offset_index), "kjit_thread_position", d, uses))
        return false;
      offset = step->getArgOperand(offset_before);
    }
    return isa<ConstantInt>(offset);
  }

  /// Whether all uses of `pointer`, `offset` bytes into an element, stay inside that element. Past
  /// a choice between pointers, it may only be read.
  bool stays_inside(Value* pointer, std::uint64_t offset, std::uint64_t size, bool is_chosen,
                    ElementUses& uses) const {
    const DataLayout& layout = thread_->getDataLayout();
    return all_of(pointer->uses(), [&](Use& use) {
      auto* user = cast<Instruction>(use.getUser());
      if (isa<PHINode, SelectInst>(user)) return stays_inside(user, offset, size, true, uses);
      if (const auto* step = dyn_cast<GetElementPtrInst>(user)) {
        APInt further(64, 0);
        return step->accumulateConstantOffset(layout, further) &&
               stays_inside(user, offset + further.getZExtValue(), size, is_chosen, uses);
      }
      std::uint64_t bytes = 0;
      bool writes = false;
      if (auto* transfer = dyn_cast<MemIntrinsic>(user);
          transfer != nullptr && isa<ConstantInt>(transfer->getLength())) {
        bytes = cast<ConstantInt>(transfer->getLength())->getZExtValue();
        writes = use.getOperandNo() == 0;
      } else if (isa<LoadInst>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 1)) {
        bytes = layout.getTypeStoreSize(getLoadStoreType(user));
        writes = isa<StoreInst>(user);
      } else {
        return false;
      }
      if (writes) uses.writes.push_back(user);
      // An element is stored whole, so what a write leaves of it must have been loaded.
      uses.is_read |= !writes || bytes < size;
      return offset < size && bytes <= size - offset && !(writes && is_chosen);
    });
  }

  void add_if_own(Argument& leaf) {
    const Parameter& view = variant_->leaves[leaf.getArgNo()];
    if (view.kind != Parameter::Kind::view || !std::has_single_bit(view.dtype.size())) return;
    ElementUses uses;
    for (User* data : leaf.users()) {
      if (view_with_data(*variant_, data) == nullptr) continue;
      for (User* user : data->users()) {
        if (view_of(user) != &leaf || size_at(user) != view.dtype.size() ||
            !is_own_position(user->getOperand(locate_offset), view.rank, uses) ||
            !stays_inside(user, 0, view.dtype.size(), false, uses))
          return;
        uses.elements.push_back(cast<Instruction>(user));
      }
    }
    if (uses.elements.empty()) return;
    const auto index = static_cast<unsigned>(plan_.widening.leaves.size());
    plan_.widening.leaves.push_back({leaf.getArgNo(), uses.is_read, !uses.writes.empty()});
    plan_.widening.is_narrow |= uses.is_narrow;
    for (Instruction* each : uses.elements) plan_.elements.emplace_back(each, index);
    for (Instruction* each : uses.writes) plan_.writes.emplace_back(each, index);
  }

  static std::uint64_t size_at(const User* element) {
    return cast<ConstantInt>(element->getOperand(locate_size))->getZExtValue();
  }

  const char* obstacle_in_accesses() {
    for (Instruction& each : instructions(*thread_)) {
      if (view_of(&each) != nullptr && varying_.contains(&each))
        span_ = std::max(span_, size_at(&each));
    }
    if (span_ * 2 > widest_access) return "a thread's elements are larger than 8 bytes";
    if (plan_.widening.leaves.empty()) return "no View is used only at the thread's own position";
    span_ = std::bit_ceil(span_);
    for (Instruction& each : instructions(*thread_)) {
      if (!isa<StoreInst, MemIntrinsic>(each) ||
          is_contained(make_first_range(plan_.writes), &each))
        continue;
      Value* to = each.getOperand(isa<StoreInst>(each) ? 1 : 0);
      if (varying_.contains(to) && !isa<AllocaInst>(getUnderlyingObject(to, 0)))
        return "it writes to a View that it also uses at other positions";
    }
    return "";
  }

  const VariantIr* variant_;
  Function* thread_;
  /// What differs between threads.
  SetVector<Value*> varying_;
  /// The largest element among those.
  std::uint64_t span_ = 1;
  WideningPlan plan_;
};

}  // namespace

WideningPlan plan_widening(const VariantIr& variant) { return WideningPlanner(variant).plan(); }

}  // namespace kjit::ir
