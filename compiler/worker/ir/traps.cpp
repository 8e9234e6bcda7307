#include "compiler/worker/ir/traps.hpp"

#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {
namespace {

void call_trap_before(Instruction& place) {
  Builder builder(&place);
  call_named(builder, trap_native, builder.getVoidTy());
}

bool follows_a_last_call(const UnreachableInst& end) {
  const auto* call = dyn_cast_or_null<CallInst>(end.getPrevNonDebugInstruction());
  return call != nullptr && (call->doesNotReturn() || callee_name(call) == trap_native);
}

}  // namespace

void mark_unreachable_code(Function& function) {
  for (UnreachableInst* end : all_in<UnreachableInst>(function)) {
    // One with no line is Clang's own, such as the default of its switch over cleanups.
    if (end->getDebugLoc() && !follows_a_last_call(*end)) call_trap_before(*end);
  }
}

void report_traps(VariantIr& variant) {
  Function& thread = variant.thread();
  for (IntrinsicInst* call : all_in<IntrinsicInst>(thread)) {
    if (!is_contained({Intrinsic::trap, Intrinsic::debugtrap}, call->getIntrinsicID())) continue;
    call_trap_before(*call);
    call->eraseFromParent();
  }
  for (UnreachableInst* end : all_in<UnreachableInst>(thread)) {
    if (!follows_a_last_call(*end)) call_trap_before(*end);
  }
  variant.entry.traits.can_fail |= any_of(instructions(thread), [](const Instruction& each) {
    return callee_name(&each) == trap_native;
  });
}

}  // namespace kjit::ir
