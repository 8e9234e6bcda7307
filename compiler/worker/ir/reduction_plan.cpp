#include "compiler/worker/ir/reduction_plan.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/recompute.hpp"
#include "compiler/worker/ir/uniformity.hpp"
#include "compiler/worker/ir/views.hpp"

namespace kjit::ir {
namespace {

/// Whether the launch can tell all the memory that it may reach, and it orders no other access.
bool is_accounted_for(const VariantIr& variant, const Instruction& each) {
  if (each.isVolatile() || isa<FenceInst>(each) || is_ordered_atomic(each)) return false;
  if (!each.mayReadOrWriteMemory() || callee_name(&each) == "kjit_locate") return true;
  SmallVector<const Value*> objects;
  for (const Use& use : each.operands()) {
    const bool is_only_stored = isa<StoreInst>(each) && use.getOperandNo() == 0;
    if (use->getType()->isPointerTy() && !is_only_stored)
      getUnderlyingObjects(use.get(), objects, nullptr, 0);
  }
  return all_of(objects, [&](const Value* object) {
    return isa<AllocaInst, GlobalValue, Argument>(object) ||
           view_holding(variant, object) != nullptr || callee_name(object) == "kjit_variables";
  });
}

/// False if the pointer serves anything but atomics that can wait.
bool find_atomics(Instruction& pointer, std::vector<Instruction*>& atomics) {
  return all_of(pointer.uses(), [&](const Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    if (isa<GetElementPtrInst>(user)) return find_atomics(*user, atomics);
    atomics.push_back(user);
    return use.getOperandNo() == 0 && Operation::of(*user);
  });
}

class TargetFinder {
 public:
  explicit TargetFinder(const VariantIr& variant)
      : variant_(&variant),
        varying_(computed_from(variant.thread(), tells_position)),
        varying_quickly_(computed_from(
            variant.thread(), [&](const Instruction& each) { return runs_fastest(each); },
            slows_down)) {}

  std::optional<ReductionTarget> target_at(unsigned leaf) const {
    if (variant_->leaves[leaf].kind != Parameter::Kind::view) return std::nullopt;
    std::vector<Instruction*> atomics;
    for (Instruction* user : users_of_data(*variant_, *variant_->thread().getArg(leaf))) {
      if (view_holding(*variant_, user) == nullptr || !find_atomics(*user, atomics))
        return std::nullopt;
    }
    if (atomics.empty()) return std::nullopt;
    ReductionTarget target{leaf};
    for (Instruction* atomic : atomics)
      target.sites.push_back({Operation::of(*atomic).value(), spread_of(*atomic), atomic});
    bool has_cells = true;
    for (const AtomicSite& a : target.sites) {
      for (const AtomicSite& b : target.sites) {
        if (a.operation == b.operation || are_apart_in_element(a, b)) continue;
        if (!are_in_other_elements(a, b)) return std::nullopt;
        has_cells = false;
      }
    }
    if (has_cells) add_cells(target);
    return target;
  }

 private:
  bool runs_fastest(const Instruction& each) const {
    if (!tells_position(each) || callee_name(&each).starts_with("kjit_block_")) return false;
    const auto* dimension = dyn_cast<ConstantInt>(each.getOperand(0));
    return dimension == nullptr ||
           dimension->getSExtValue() + 1 == variant_->entry.traits.launch_rank;
  }

  /// As `tid() / columns` does.
  static bool slows_down(const Use& use) {
    const auto* step = cast<Instruction>(use.getUser());
    const bool divides = is_contained({Instruction::SDiv, Instruction::UDiv}, step->getOpcode());
    if (!divides && !is_contained({Instruction::LShr, Instruction::AShr}, step->getOpcode()))
      return false;
    const Value* dividend = step->getOperand(0);
    while (isa<CastInst>(dividend)) dividend = cast<CastInst>(dividend)->getOperand(0);
    const auto* known = dyn_cast<ConstantInt>(step->getOperand(1));
    return isa<Instruction>(dividend) && tells_position(*cast<Instruction>(dividend)) &&
           (known == nullptr || known->getValue().uge(divides ? 32 : 5));
  }

  AtomicSite::Spread spread_of(const Instruction& atomic) const {
    const Value* pointer = atomic.getOperand(0);
    if (!varying_.contains(pointer) && is_recomputable(pointer)) return AtomicSite::Spread::none;
    return varying_quickly_.contains(pointer) ? AtomicSite::Spread::scatter
                                              : AtomicSite::Spread::slow;
  }

  /// Nothing unless it is known, and lies within the element.
  std::optional<Field> field_of(const AtomicSite& site) const {
    const std::optional<Field> field = field_at(*variant_, site.atomic->getOperand(0));
    const bool is_inside = field && field->offset >= 0 &&
                           static_cast<std::uint64_t>(field->offset) + site.operation.bytes() <=
                               located_bytes(*field->element);
    return is_inside ? field : std::nullopt;
  }

  bool are_apart_in_element(const AtomicSite& a, const AtomicSite& b) const {
    const auto first = field_of(a);
    const auto second = field_of(b);
    return first && second &&
           (second->offset - first->offset >= static_cast<std::int64_t>(a.operation.bytes()) ||
            first->offset - second->offset >= static_cast<std::int64_t>(b.operation.bytes()));
  }

  bool are_in_other_elements(const AtomicSite& a, const AtomicSite& b) const {
    const auto first = field_of(a);
    const auto second = field_of(b);
    return first && second &&
           differ_in_a_constant(first->element->getArgOperand(locate_offset),
                                second->element->getArgOperand(locate_offset));
  }

  /// For two offsets into one View.
  static bool differ_in_a_constant(const Value* a, const Value* b) {
    if (callee_name(a) != "kjit_offset" || callee_name(b) != "kjit_offset")
      return isa<ConstantInt>(a) && isa<ConstantInt>(b) && a != b;
    const auto* first = cast<CallInst>(a);
    const auto* second = cast<CallInst>(b);
    const auto differ_in = [&](unsigned operand) {
      return differ_in_a_constant(first->getArgOperand(operand), second->getArgOperand(operand));
    };
    return first->getArgOperand(offset_stride) == second->getArgOperand(offset_stride) &&
           (differ_in(offset_before) || differ_in(offset_index));
  }

  void add_cells(ReductionTarget& target) const {
    const std::uint64_t size = variant_->leaves[target.leaf].dtype.size();
    const Operation& first = target.sites.front().operation;
    if (any_of(target.sites, [&](auto& site) { return size % site.operation.bytes() != 0; }))
      return;
    if (all_of(target.sites, [&](auto& site) { return site.operation == first; })) {
      target.period = first.bytes();
      target.cells = {{0, first}};
      return;
    }
    target.period = size;
    for (const AtomicSite& site : target.sites) {
      const auto offset = static_cast<std::uint64_t>(field_of(site).value().offset);
      if (none_of(target.cells, [&](const auto& cell) { return cell.offset == offset; }))
        target.cells.push_back({offset, site.operation});
    }
  }

  const VariantIr* variant_;
  SetVector<const Value*> varying_;
  /// From one thread to the next.
  SetVector<const Value*> varying_quickly_;
};

Reduction describe(const ReductionTarget& target) {
  Reduction reduction{target.leaf};
  for (const AtomicSite& site : target.sites) {
    const bool is_for_leader = is_only_for_leader(*site.atomic);
    reduction.rounds |= site.operation.rounds();
    reduction.may_have_table |=
        site.spread != AtomicSite::Spread::none && !target.cells.empty() && !is_for_leader;
    if (is_for_leader ? site.spread != AtomicSite::Spread::none
                      : site.spread == AtomicSite::Spread::scatter)
      continue;
    reduction.gain = std::max(reduction.gain, is_for_leader ? Reduction::Gain::with_many_blocks
                                                            : Reduction::Gain::always);
  }
  return reduction;
}

}  // namespace

std::vector<Reduction> find_reductions(const LoweredKernel& kernel, Simplifier& simplifier) {
  // A thread that fails stops at once, and would lose what it has gathered.
  if (kernel.traits.can_fail) return {};
  LLVMContext context;
  const KernelBuild wanted{kernel.signature, kernel.traits, kernel.ir, Variant::contiguous};
  const VariantIr variant({.kind = Job::Kind::emit, .last_pass = "bind"}, wanted, context,
                          simplifier);
  Function& thread = variant.thread();
  // A GPU forgives a thread that returns before a barrier, but not once it goes on to another
  // block.
  if (!all_of(instructions(thread), [&](auto& each) { return is_accounted_for(variant, each); }) ||
      !has_uniform_barriers(thread))
    return {};
  const TargetFinder finder(variant);
  std::vector<Reduction> found;
  for (unsigned leaf = 0; leaf < thread.arg_size() && found.size() < Reduction::most; ++leaf) {
    const std::optional<ReductionTarget> target = finder.target_at(leaf);
    const Reduction reduction = target ? describe(*target) : Reduction();
    if (reduction.may_have_table || reduction.gain != Reduction::Gain::never)
      found.push_back(reduction);
  }
  return found;
}

void defer_atomics(VariantIr& variant) {
  const TargetFinder finder(variant);
  for (const auto& [number, reduction] : enumerate(variant.entry.traits.reductions)) {
    std::optional<ReductionTarget> target = finder.target_at(reduction.leaf);
    if (!target) continue;  // Constants may have removed its atomics.
    target->number = static_cast<unsigned>(number);
    if (!reduction.may_have_table) target->cells.clear();
    variant.targets.push_back(std::move(*target));
  }
  for (const auto& [number, target] : enumerate(variant.targets)) {
    for (const auto& [index, site] : enumerate(target.sites)) {
      Builder builder(site.atomic);
      std::string name = deferred_native;
      raw_string_ostream(name) << *site.operation.type();
      call_named(builder, name, builder.getVoidTy(),
                 {builder.getInt64(number), builder.getInt64(index), site.atomic->getOperand(0),
                  Operation::operand_of(builder, *site.atomic)});
      std::exchange(site.atomic, nullptr)->eraseFromParent();
    }
  }
  describe_natives(*variant.module);
}

}  // namespace kjit::ir
