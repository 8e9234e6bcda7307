#include "compiler/worker/adjoint/replay.hpp"

#include "compiler/worker/ir/maths.hpp"

namespace kjit::adjoint {
namespace {

using Touched = function_ref<Objects::Set(Instruction&)>;

/// Calls `visit` with each instruction, and all that those which may run after it touch.
void for_each_with_later(Function& function, Touched touched,
                         function_ref<void(Instruction&, const Objects::Set&)> visit) {
  DenseMap<BasicBlock*, Objects::Set> from_start;
  const auto after = [&](BasicBlock& block) {
    Objects::Set all;
    for (BasicBlock* next : successors(&block)) all |= from_start.lookup(next);
    return all;
  };
  for (Instruction& each : instructions(function)) from_start[each.getParent()] |= touched(each);
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (BasicBlock& block : reverse(function)) has_changed |= from_start[&block] |= after(block);
  }
  for (BasicBlock& block : function) {
    Objects::Set later = after(block);
    for (Instruction& each : reverse(block)) {
      visit(each, later);
      later |= touched(each);
    }
  }
}

}  // namespace

Replay::Replay(const Subject& subject, const Objects& objects) {
  Function& function = *subject.function;
  // Unless the launch rules it out, any two of the host's arrays may be one.
  bool may_alias = !subject.name->is_exclusive;
  for (Instruction& each : instructions(function)) {
    if (const std::optional<Access> access = Access::of(each))
      may_alias |= objects.behind(access->pointer).test(Objects::foreign);
  }
  const auto behind = [&](Value* pointer) {
    Objects::Set all;
    for (const unsigned object : objects.behind(pointer))
      all.set(may_alias && objects[object].is_typed() ? Objects::foreign : object);
    if (all.empty()) all.set(Objects::foreign);
    return all;
  };
  const auto touched = [&](Instruction& each, bool writes) {
    Objects::Set all;
    if (const std::optional<Access> access = Access::of(each)) {
      if ((access->stored != nullptr) == writes) all = behind(access->pointer);
    } else if (is_c_function(callee_name(&each)) && (!writes || each.mayWriteToMemory())) {
      for (Value* argument : cast<CallInst>(each).args()) {
        if (argument->getType()->isPointerTy()) all |= behind(argument);
      }
    }
    return all;
  };
  for_each_with_later(
      function, [&](Instruction& each) { return touched(each, false); },
      [&](Instruction& each, const Objects::Set& read) {
        const Objects::Set written = touched(each, true);
        if (Access::of(each) && !written.empty() && !written.intersects(read))
          needless.insert(&each);
      });
  for_each_with_later(
      function,
      [&](Instruction& each) {
        return needless.contains(&each) ? Objects::Set() : touched(each, true);
      },
      [&](Instruction& each, const Objects::Set& written) {
        if (isa<LoadInst>(each) && !touched(each, false).intersects(written)) lasting.insert(&each);
      });
}

}  // namespace kjit::adjoint
