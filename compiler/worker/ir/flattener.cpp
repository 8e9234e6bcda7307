#include "compiler/worker/ir/flattener.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/worker/ir/maths.hpp"
#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/refusal.hpp"
#include "compiler/worker/ir/value_names.hpp"

namespace kjit::ir {
namespace {

/// Null unless the call has a known target with a body.
Function* body_called_by(const CallInst& call) {
  Function* callee = call.getCalledFunction();
  return callee != nullptr && !callee->isDeclaration() ? callee : nullptr;
}

/// LLVM copies an argument that is passed by value as if it could lie at any address.
void align_copy_into(AllocaInst& local, const std::map<const Value*, MaybeAlign>& by_value) {
  for (User* user : local.users()) {
    auto* copy = dyn_cast<MemCpyInst>(user);
    const auto argument = copy != nullptr ? by_value.find(copy->getRawSource()) : by_value.end();
    if (argument == by_value.end()) continue;
    copy->setDestAlignment(local.getAlign());
    copy->setSourceAlignment(argument->second);
  }
}

/// Two calls of one helper never run at once, so their large local arrays can be the same memory.
class SharedLocals {
 public:
  void inline_call(CallInst& call) {
    constexpr std::uint64_t least_bytes = 256;
    const Function* callee = call.getCalledFunction();
    const std::string name = call.getName().str();
    const WeakTrackingVH returned = &call;
    std::map<const Value*, MaybeAlign> by_value;
    for (unsigned i = 0; i < call.arg_size(); ++i) {
      if (call.isByValArgument(i)) by_value[call.getArgOperand(i)] = callee->getParamAlign(i);
    }
    InlineFunctionInfo info;
    if (const InlineResult result = InlineFunction(call, info, false, nullptr, false);
        !result.isSuccess())
      refuse(call, std::string("this call cannot be compiled: ") + result.getFailureReason());
    if (is_users_name(name) && isa_and_nonnull<Instruction>(returned)) returned->setName(name);
    std::map<Type*, std::size_t> taken;
    for (AllocaInst* local : info.StaticAllocas) {
      align_copy_into(*local, by_value);
      Type* type = local->getAllocatedType();
      if (local->isArrayAllocation() || size_of(*callee->getParent(), type) < least_bytes) continue;
      AllocaInst*& first = locals_[{callee, type, taken[type]++}];
      if (first == nullptr) {
        first = local;
      } else {
        first->setAlignment(std::max(first->getAlign(), local->getAlign()));
        replace(local, first);
      }
    }
  }

 private:
  std::map<std::tuple<const Function*, Type*, std::size_t>, AllocaInst*> locals_;
};

void check_size(Function& function, const CallInst& next) {
  constexpr unsigned most_instructions = 1'000'000;
  if (function.getInstructionCount() > most_instructions)
    refuse(next, "with all calls inlined, this is over a million instructions; use loops");
}

}  // namespace

void Flattener::flatten(Function& function) {
  inline_helpers(function);
  unfold_recursion(function, 0);
  // The function may go now, and another take its address.
  entered_.erase(&function);
  finished_.erase(&function);
}

void Flattener::run_initialisers(Module& module) {
  std::vector<Function*> flat;
  for (Function* each : to_vector(make_pointer_range(module))) {
    if (!each->getName().starts_with("__cxx_global_var_init")) continue;
    try {
      flatten(*each);
      flat.push_back(each);
    } catch (const Refusal&) {
      continue;  // Its variable is refused if a kernel uses it.
    }
  }
  // A template's constant may come after one that needs it.
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (Function* each : flat) {
      simplifier_->simplify(*each);
      has_changed |= initialisers_->evaluate_in(*each);
    }
  }
}

void Flattener::inline_helpers(Function& function) {
  if (!entered_.insert(&function).second) {
    if (!finished_.contains(&function)) recursive_.insert(&function);
    return;
  }
  mark_users_names(function);
  normalise_maths(function);
  // Simplifying may turn a call through a pointer into a direct one.
  for (bool is_first = true;; is_first = false) {
    SharedLocals locals;
    bool has_inlined = false;
    for (CallInst* call : all_in<CallInst>(function)) {
      Function* callee = body_called_by(*call);
      if (callee == nullptr) continue;
      inline_helpers(*callee);
      if (recursive_.contains(callee) || stays_a_call(callee->getName())) continue;
      if (callee->getInstructionCount() > 10'000) check_size(function, *call);
      locals.inline_call(*call);
      has_inlined = true;
    }
    if (!has_inlined && !is_first) break;
    simplifier_->simplify(function);
    while (initialisers_->evaluate_in(function)) simplifier_->simplify(function);
  }
  if (stays_a_call(function.getName())) stripDebugInfo(function);
  finished_.insert(&function);
}

void Flattener::unfold_recursion(Function& function, int depth) {
  // Constants may also lie in memory, where only the caller sees them. So the kernel's own calls
  // are inlined as they are, for a while, where their arguments do not decide.
  int plain_steps = depth == 0 ? 100 : 0;
  constexpr unsigned most_plain_instructions = 20'000;
  // One at a time, since a result may be the next call's argument.
  for (;;) {
    const std::vector<CallInst*> calls = all_in<CallInst>(function);
    const auto next = find_if(calls, [](const CallInst* call) {
      return body_called_by(*call) != nullptr && !stays_a_call(callee_name(call));
    });
    if (next == calls.end()) return;
    check_size(function, **next);
    try {
      (*next)->setCalledOperand(&specialised_for(**next, depth));
    } catch (const Refusal&) {
      if (plain_steps-- == 0 || function.getInstructionCount() > most_plain_instructions) throw;
    }
    SharedLocals().inline_call(**next);
    simplifier_->simplify(function);
  }
}

Function& Flattener::specialised_for(CallInst& call, int depth) {
  constexpr int deepest = 512;  // As for a constant expression.
  Function* callee = call.getCalledFunction();
  inline_helpers(*callee);
  std::vector<Constant*> constants;
  for (Value* argument : call.args()) constants.push_back(dyn_cast<Constant>(argument));
  const auto [place, is_new] = specialised_.try_emplace({callee, constants});
  if (place->second != nullptr) return *place->second;
  if (!is_new || depth == deepest) refuse(call, callee->getName().str(), Remark::Kind::recursion);

  ValueToValueMapTy unused;
  Function* copy = CloneFunction(callee, unused);
  for (Argument& parameter : copy->args()) {
    Constant* value = constants[parameter.getArgNo()];
    if (value != nullptr && !parameter.hasByValAttr()) parameter.replaceAllUsesWith(value);
  }
  simplifier_->simplify(*copy);
  unfold_recursion(*copy, depth + 1);
  return *(place->second = copy);
}

}  // namespace kjit::ir
