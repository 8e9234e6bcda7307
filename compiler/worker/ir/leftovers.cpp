#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/maths.hpp"
#include "compiler/worker/ir/natives.hpp"

namespace kjit::ir {
namespace {

constexpr const char* no_function_pointers =
    "the dialect has no function pointers whose target is chosen at run time; pass a lambda or a "
    "function object to a template, or switch on a tag";

bool is_long_double(const Type* type) { return type->isX86_FP80Ty() || type->isFP128Ty(); }

void check_call(const CallInst& call) {
  const Function* callee = call.getCalledFunction();
  if (call.isInlineAsm()) refuse(call, "the dialect has no inline assembly");
  if (callee == nullptr) refuse(call, no_function_pointers);
  const StringRef name = callee->getName();
  if (is_contained({"__cxa_allocate_exception", "__cxa_throw", "__cxa_rethrow"}, name))
    refuse(call, no_exceptions);
  if (is_contained({"malloc", "calloc", "realloc", "free", "aligned_alloc"}, name))
    refuse(call, no_heap);
  if (!callee->isIntrinsic() && !is_native(name) && !is_c_function(name) && !stays_a_call(name))
    refuse(call, name.str(), Remark::Kind::undefined_function);
}

void check_operands(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  for (const Use& use : instruction.operands()) {
    if (isa<Function>(use.get()) && (call == nullptr || !call->isCallee(&use)))
      refuse(instruction, no_function_pointers);
    const auto* variable = dyn_cast<GlobalVariable>(use.get());
    if (variable == nullptr || variable->getSection() == shared_section ||
        (variable->isConstant() && variable->hasInitializer()))
      continue;
    StringRef name = variable->getName();
    // A static local's guard stands for the variable.
    const bool is_guard = name.consume_front("_ZGV");
    refuse(instruction, (is_guard ? "_Z" : "") + name.str(), Remark::Kind::variable);
  }
}

}  // namespace

void refuse_leftovers(Function& thread) {
  expand_constant_expressions(thread);
  for (const Instruction& each : instructions(thread)) {
    if (any_of(each.operands(), [](const Use& use) { return is_long_double(use->getType()); }))
      refuse(each, no_long_double);
    if (const auto* call = dyn_cast<CallInst>(&each)) check_call(*call);
    if (const auto* local = dyn_cast<AllocaInst>(&each);
        local != nullptr && !local->isStaticAlloca())
      refuse(each, no_heap);
  }
  // Second, since the use of a function's address seldom has a line.
  for (const Instruction& each : instructions(thread)) check_operands(each);
}

}  // namespace kjit::ir
