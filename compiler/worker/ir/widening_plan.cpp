#include "compiler/worker/ir/widening_plan.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>

#include <algorithm>
#include <bit>

#include "compiler/worker/ir/element_uses.hpp"
#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/views.hpp"

namespace kjit::ir {
namespace {

constexpr std::uint64_t widest_access = 16;

/// An element that a local variable could stand in for.
struct Located : ElementUses {
  Instruction* call;
  RowOffset offset;
  bool is_narrow = false;
};

/// Those of one View that move along with the thread.
struct ViewUses {
  unsigned leaf;
  std::uint64_t element_bytes;
  std::vector<Located> elements{};
  bool has_other_uses = false;
  /// The thread uses only the element at its own position.
  bool is_own = true;
  /// False for a flat View that `tid()` indexes in a launch of a higher rank; and where a window,
  /// which is stored whole, could undo what another thread writes to another part of an element.
  bool suits_windows = true;

  bool is_written() const {
    return any_of(elements, [](const Located& each) { return !each.writes.empty(); });
  }
  bool has_neighbours() const {
    return !is_own && any_of(elements, [](const Located& each) {
      return each.offset.constant != 0 || !each.offset.terms.empty() ||
             each.offset.pitch != nullptr;
    });
  }
};

class WideningPlanner {
 public:
  WideningPlanner(const VariantIr& variant, Function& thread)
      : variant_(&variant), thread_(&thread), varying_(computed_from(thread, tells_position)) {}

  WideningPlan plan() const {
    if (const char* obstacle = obstacle_in_code(); *obstacle != 0) return {.obstacle = obstacle};
    const std::uint64_t span = largest_element();
    if (span * 2 > widest_access)
      return {.obstacle = "a thread's elements are larger than 8 bytes"};
    const auto width = static_cast<int>(widest_access / std::bit_ceil(span));
    const std::vector<ViewUses> views = uses_of_views();
    if (any_of(views, std::mem_fn(&ViewUses::has_neighbours))) {
      // With one row, a thread has too few bytes on their way to keep the memory busy.
      const unsigned most_rows =
          variant_->entry.traits.launch_rank > 1
              ? std::min(most_widened_instructions / thread_->getInstructionCount(), 3U)
              : 1;
      for (int rows = static_cast<int>(most_rows); rows > 0; --rows) {
        if (WideningPlan sliding = plan_for(views, {.width = width, .slides = true, .rows = rows});
            sliding.obstacle.empty())
          return sliding;
      }
    }
    return plan_for(views, {.width = width});
  }

 private:
  const char* obstacle_in_code() const {
    constexpr std::uint64_t most_local_bytes = 1 << 20;  // Each lane has its own.
    const KernelTraits& traits = variant_->entry.traits;
    if (!traits.block.empty()) return "it has blocks";
    if (traits.uses_variables) return "it uses module variables";
    if (traits.can_fail) return "it has checks or assertions";
    SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
    FindFunctionBackedges(*thread_, loops);
    if (!loops.empty()) return loop_obstacle;
    if (thread_->getInstructionCount() > most_widened_instructions) return "it is long";
    if (local_bytes(*thread_) > most_local_bytes) return "it has large local arrays";
    for (const Instruction& each : instructions(*thread_)) {
      if (each.isAtomic() || each.isVolatile() || is_real_bound(callee_name(&each)))
        return "it has atomic or volatile accesses";
      if (isa<CallInst>(each) && !isa<IntrinsicInst>(each) && callee_name(&each) != "kjit_locate" &&
          !is_deferred_atomic(callee_name(&each)) && each.mayReadOrWriteMemory())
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

  const Argument* view_of(const Value* element) const { return view_holding(*variant_, element); }

  /// Of those that differ between threads.
  std::uint64_t largest_element() const {
    std::uint64_t span = 1;
    for (const Instruction& each : instructions(*thread_)) {
      const Argument* view = view_of(&each);
      if (view != nullptr && varying_.contains(&each) &&
          !is_contained(map_range(variant_->targets, std::mem_fn(&ReductionTarget::leaf)),
                        view->getArgNo()))
        span = std::max(span, located_bytes(each));
    }
    return span;
  }

  /// Whether `index` is the native's result, perhaps kept in 32 bits.
  static bool is_native_result(Value* index, StringRef native, std::optional<int> dimension,
                               bool& is_narrow) {
    using namespace PatternMatch;
    Value* wide = nullptr;
    if (match(index, m_ZExtOrSExt(m_Trunc(m_Value(wide)))) &&
        cast<CastInst>(index)->getSrcTy()->isIntegerTy(32)) {
      is_narrow = true;
      index = wide;
    }
    return callee_name(index) == native &&
           (!dimension || match(cast<CallInst>(index)->getArgOperand(0),
                                m_SpecificInt(static_cast<std::uint64_t>(*dimension))));
  }

  bool is_own_position(Value* index, int rank, bool& is_narrow) const {
    if (rank == 1) return is_native_result(index, "kjit_thread_id", std::nullopt, is_narrow);
    if (rank != variant_->entry.traits.launch_rank) return false;
    for (int d = rank - 1; d >= 0; --d) {
      if (callee_name(index) != "kjit_offset") return false;
      const auto* step = cast<CallInst>(index);
      if (!is_native_result(step->getArgOperand(offset_index), "kjit_thread_position", d,
                            is_narrow))
        return false;
      index = step->getArgOperand(offset_before);
    }
    return isa<ConstantInt>(index);
  }

  std::vector<ViewUses> uses_of_views() const {
    const RowOffsets offsets(*thread_, variant_->entry.traits.launch_rank);
    std::vector<ViewUses> views;
    for (Argument& leaf : thread_->args()) {
      const Parameter& parameter = variant_->leaves[leaf.getArgNo()];
      const std::uint64_t size = parameter.dtype.size();
      if (parameter.kind != Parameter::Kind::view || !std::has_single_bit(size)) continue;
      ViewUses& view = views.emplace_back(ViewUses{leaf.getArgNo(), size});
      for (Instruction* user : users_of_data(*variant_, leaf)) {
        const bool is_element = view_of(user) == &leaf && located_bytes(*user) == size;
        const auto uses = is_element ? uses_of_element(*user, size) : std::nullopt;
        if (!uses) {
          view.has_other_uses = true;
          continue;
        }
        Value* index = user->getOperand(locate_offset);
        const std::optional<RowOffset> along_row = offsets.of(index);
        Located element{*uses, user, along_row.value_or(RowOffset())};
        const bool is_own = is_own_position(index, parameter.rank, element.is_narrow);
        view.is_own &= is_own;
        if (along_row || is_own) view.elements.push_back(std::move(element));
        view.has_other_uses |= !along_row && !is_own;
        view.suits_windows &=
            (along_row || !is_own) &&
            (!uses->is_written_in_part || offsets.is_one_to_one(index, parameter.rank));
      }
      view.is_own &= !view.has_other_uses;
    }
    return views;
  }

  /// Elements that lie close together share a window. They must come in the order of their
  /// constants.
  static WideningPlan::Place place_in_window(WideningPlan& plan, const Window& wanted) {
    const auto is_near = [&](const Window& each) {
      return each.leaf == wanted.leaf && each.start.has_terms_of(wanted.start) &&
             wanted.start.constant - each.start.constant <=
                 static_cast<std::int64_t>(each.spare) + plan.widening.width;
    };
    auto window = std::ranges::find_if(plan.windows, is_near);
    if (window == plan.windows.end()) window = plan.windows.insert(window, wanted);
    window->spare = static_cast<std::uint64_t>(wanted.start.constant - window->start.constant);
    window->is_read |= wanted.is_read;
    window->is_written |= wanted.is_written;
    return {static_cast<unsigned>(window - plan.windows.begin()), window->spare};
  }

  static void add_windows(WideningPlan& plan, ViewUses view) {
    std::ranges::sort(view.elements, {}, [](const Located& each) { return each.offset.constant; });
    plan.widening.leaves.push_back(
        {view.leaf, any_of(view.elements, std::mem_fn(&Located::is_read)), view.is_written()});
    for (const Located& element : view.elements) {
      WideningPlan::Use use{element.call};
      for (unsigned row = 0; row < static_cast<unsigned>(plan.widening.rows); ++row) {
        const RowOffset start = plan.widening.slides
                                    ? element.offset.further_down(row, !view.is_written())
                                    : RowOffset();
        use.places.push_back(place_in_window(plan, {view.leaf, view.element_bytes, start, 0,
                                                    element.is_read, !element.writes.empty()}));
      }
      plan.widening.is_narrow |= element.is_narrow;
      plan.elements.push_back(use);
      for (Instruction* write : element.writes) plan.writes.push_back({write, use.places});
    }
  }

  /// Registers may stand in for memory only if the thread reaches no written element in two ways.
  bool can_slide(const ViewUses& view, int width) const {
    const RowOffset& first = view.elements.front().offset;
    const bool is_one_element = all_of(view.elements, [&](const Located& each) {
      return each.offset.has_terms_of(first) && each.offset.constant == first.constant;
    });
    return view.suits_windows && view.element_bytes * static_cast<std::uint64_t>(width) >= 4 &&
           (is_one_element || !view.is_written()) &&
           (!view.has_other_uses || !variant_->leaves[view.leaf].writable);
  }

  WideningPlan plan_for(const std::vector<ViewUses>& views, const Widening& widening) const {
    WideningPlan plan{widening};
    for (const ViewUses& view : views) {
      if (!view.elements.empty() &&
          (widening.slides ? can_slide(view, widening.width) : view.is_own))
        add_windows(plan, view);
    }
    plan.obstacle = obstacle_in_accesses(plan);
    plan.is_harmless = all_of(instructions(*thread_), [&](const Instruction& each) {
      if (isa<UnreachableInst>(each) || each.isIntDivRem()) return false;
      if (!each.mayReadOrWriteMemory() || callee_name(&each) == "kjit_locate") return true;
      const Value* pointer = getLoadStorePointerOperand(&each);
      if (pointer == nullptr) return false;
      pointer = pointer->stripInBoundsConstantOffsets();
      return isa<Argument>(pointer) ||
             is_contained(map_range(plan.elements, std::mem_fn(&WideningPlan::Use::instruction)),
                          pointer);
    });
    return plan;
  }

  const char* obstacle_in_accesses(const WideningPlan& plan) const {
    constexpr std::uint64_t most_window_bytes = 384;
    if (plan.windows.empty()) return "no View is used only at the thread's own position";
    std::uint64_t bytes = 0;
    for (const Window& window : plan.windows)
      bytes += window.element_bytes * (window.spare + std::uint64_t(plan.widening.width));
    if (plan.widening.slides && bytes > most_window_bytes) return "it has too many neighbours";
    for (Instruction& each : instructions(*thread_)) {
      if (!isa<StoreInst, MemIntrinsic>(each) ||
          is_contained(map_range(plan.writes, std::mem_fn(&WideningPlan::Use::instruction)), &each))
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
  SetVector<const Value*> varying_;
};

}  // namespace

WideningPlan plan_widening(const VariantIr& variant, Function& thread) {
  return WideningPlanner(variant, thread).plan();
}

}  // namespace kjit::ir
