#include "compiler/worker/adjoint/adjoint.hpp"

#include "compiler/artifact/convention/convention.hpp"
#include "compiler/worker/adjoint/prepare.hpp"
#include "compiler/worker/adjoint/sweep.hpp"

namespace kjit::adjoint {
namespace {

/// Fills in which of the subject's leaves are active, and gives the parameters of AdjointName.
std::vector<Parameter> choose_parameters(Subject& subject) {
  using Kind = Parameter::Kind;
  const std::string& active = subject.name->active;
  if (!active.empty() && active.size() != subject.leaves.size() + 1)
    throw Refusal({{}, "the name of this adjoint does not fit the kernel's parameters"});
  const auto number = [](const std::string& name) {
    return Parameter{name, "unsigned long", Kind::value, dtype_of<std::uint64_t>()};
  };
  std::vector<Parameter> all = subject.leaves;
  for (std::size_t i = 0; i < subject.leaves.size(); ++i) {
    Parameter gradient = subject.leaves[i];
    const bool is_active = active.empty()
                               ? may_have_gradient(gradient, subject.traits->members.at(i))
                               : active[i] == '1';
    subject.gradients.push_back(is_active ? static_cast<unsigned>(all.size()) : 0);
    if (!is_active) continue;
    const std::string name = std::exchange(gradient.name, "d_" + gradient.name);
    gradient.writable = true;
    if (const std::size_t place = gradient.type.find("const ");
        !subject.leaves[i].writable && place != std::string::npos)
      gradient.type.erase(place, std::strlen("const "));
    append_range(all, std::array{gradient, number(name + "_begin"), number(name + "_end")});
  }
  subject.has_active_variables = active.empty() || active.back() == '1';
  append_range(all, std::to_array<Parameter>({{"d_variables", "void*", Kind::pointer, {}, 0, true},
                                              {"loop_claims", "void*", Kind::pointer, {}, 0, true},
                                              {"loop_pool", "void*", Kind::pointer, {}, 0, true},
                                              number("loop_words"),
                                              {"reports", "bool", Kind::value, dtype_of<bool>()}}));
  return all;
}

/// An empty function with those parameters, in whose first block `builder` stands.
Function* begin_function(Function& model, const std::vector<Parameter>& parameters,
                         Builder& builder) {
  Function* made = begin_wrapper(model, parameters.size(), builder);
  for (Argument& each : made->args()) {
    each.setName(parameters[each.getArgNo()].name);
    each.addAttr(Attribute::ReadOnly);
    each.addAttr(Attribute::getWithAlignment(model.getContext(),
                                             Align(packed_alignment(parameters[each.getArgNo()]))));
  }
  return made;
}

CallInst* call_with_own_arguments(Builder& builder, Function& callee) {
  SmallVector<Value*> arguments(make_pointer_range(builder.GetInsertBlock()->getParent()->args()));
  return builder.CreateCall(&callee, ArrayRef(arguments).take_front(callee.arg_size()));
}

Function* adjoint_on(bool is_gpu, Function& thread, Subject subject,
                     const std::vector<Parameter>& parameters, Simplifier& simplifier) {
  Builder builder(thread.getContext());
  Function& function = *(subject.function = begin_function(thread, parameters, builder));
  CallInst* call = call_with_own_arguments(builder, thread);
  builder.CreateRetVoid();
  inline_call(*call);
  replace_calls(function, "kjit_is_gpu",
                [&](Builder& at, CallInst&) { return at.getInt1(is_gpu); });
  prepare(subject, simplifier);
  add_sweep(subject);
  simplifier.run(function, "mem2reg,sccp");
  simplifier.simplify(function);
  return &function;
}

bool calls(Function& function, StringRef name) {
  return any_of(instructions(function),
                [&](const Instruction& each) { return callee_name(&each) == name; });
}

}  // namespace

Function& differentiate(Function& thread, const AdjointName& name, LoweredKernel& kernel,
                        const Variables& variables, Simplifier& simplifier) {
  Subject subject{
      nullptr, &name, &kernel.traits, &variables, leaves_of(kernel.signature.parameters), {}};
  const std::vector<Parameter> parameters = choose_parameters(subject);
  // Each device gets a sweep of its own, since a branch that a loop has saved would never fold.
  Function* made = adjoint_on(false, thread, subject, parameters, simplifier);
  if (calls(thread, "kjit_is_gpu")) {
    Function* on_cpu = made;
    Function* on_gpu = adjoint_on(true, thread, subject, parameters, simplifier);
    Builder builder(thread.getContext());
    made = begin_function(thread, parameters, builder);
    builder.SetInsertPoint(builder.CreateRetVoid());
    emit_if(
        builder, call_named(builder, "kjit_is_gpu", builder.getInt1Ty()),
        [&] { call_with_own_arguments(builder, *on_gpu); },
        [&] { call_with_own_arguments(builder, *on_cpu); });
  }
  thread.eraseFromParent();
  kernel.signature.parameters = parameters;
  kernel.traits.members.resize(parameters.size());
  return *made;
}

void remove_marks(Function& thread, Flattener& flattener) {
  flattener.flatten(thread);
  replace_calls(thread, adds_short_native, [](Builder& builder, CallInst& call) {
    return call_named(builder, "kjit_add_short", call.getType(), SmallVector<Value*>(call.args()));
  });
  flattener.flatten(thread);
  for (const char* mark : {detach_native, attach_native})
    replace_calls(thread, mark, [](Builder&, CallInst& call) { return call.getArgOperand(0); });
}

}  // namespace kjit::adjoint
