#include "runtime/tuning/contender.hpp"

#include <algorithm>

#include "compiler/client/programs/derived.hpp"

namespace kjit::detail {

std::shared_ptr<ModuleState> ContenderMaker::stand_in() {
  const std::lock_guard lock(mutex_);
  return stand_in_;
}

Macros ContenderMaker::macros_for(const Choice& choice) const {
  const Program& program = version_->program();
  Macros macros = space_->macros(choice);
  const Bundle* bundle = program.bundle_held();
  if (program.traits().is_prebuilt &&
      (bundle == nullptr || !bundle->with_macros.contains(macros_text(macros))))
    macros.clear();
  return macros;
}

std::shared_ptr<Program> ContenderMaker::program_for(const Choice& choice,
                                                     const Macros& macros) const {
  // The dialect instantiates on demand, and may still have arguments to deduce.
  std::vector<std::string> declared = {space_->kernel(choice)};
  if (version_->program().traits().is_launched_by_extent || !declared[0].ends_with('>'))
    declared.clear();
  return with_macros(version_->program(), macros, declared);
}

bool ContenderMaker::holds(const std::string& kernel) const {
  const Program& program = version_->program();
  const Input* input = program.input();
  return input == nullptr || program.traits().is_launched_by_extent || !kernel.ends_with('>') ||
         std::ranges::count(input->source.name_expressions, kernel) > 0;
}

ModuleState& ContenderMaker::owner_of_variables(const std::shared_ptr<Program>& candidate,
                                                DeviceState& device) {
  const std::lock_guard lock(mutex_);
  try {
    if (!needs_macros_) version_->held_variables(device);
  } catch (const CompileError&) {
    needs_macros_ = true;
    if (!stand_in_) stand_in_ = std::make_shared<ModuleState>(candidate);
  }
  return needs_macros_ ? *stand_in_ : *version_;
}

void ContenderMaker::pair_with_owner(Contender& contender, Role role, DeviceState& device) {
  ModuleState& own = *contender.module;
  Program& program = own.program();
  const bool has_state =
      program.traits().has_variable_buffer
          ? !program.declarations().variables.empty()
          : !std::ranges::all_of(own.held_variables(device), &HeldVariable::is_constant);
  if (!has_state) return;
  ModuleState& owner = owner_of_variables(own.shared_program(), device);
  contender.variables = pair_variables(owner, own, device);
  // One whose type or initial value follows from the choice belongs to the candidate.
  std::erase_if(contender.variables, std::not_fn(&VariablePair::starts_alike));
  const std::vector<HeldVariable> owners = owner.held_variables(device);
  for (const HeldVariable& each : owners) {
    if (!each.is_constant &&
        std::ranges::count(contender.variables, each.name, &VariablePair::name) == 0 &&
        owner.has_given_out(each.elements)) {
      fail<ArgumentError>(
          "the host uses the variable '{}', which has another type or initial value with {}",
          each.name, contender.choice.to_string());
    }
  }
  if (role == Role::winner && contender.variables.size() == owners.size() &&
      own.share_variables_of(owner, device))
    contender.variables.clear();
  std::erase_if(contender.variables, std::not_fn(&VariablePair::needs_copy));
  if (role == Role::trial || contender.variables.empty() || &owner != version_.get()) return;

  // Macros that only shape the launch leave the code as it is, and then nothing need be copied.
  const std::string kernel = space_->kernel(contender.choice);
  const auto binary_of = [&](ModuleState& module) {
    return module.program().code(kernel, Variant::general, module.target_for(device), {}).artifact;
  };
  if (!program.traits().has_variable_buffer && holds(kernel) &&
      binary_of(own)->binary == binary_of(owner)->binary) {
    contender.variables.clear();
    contender.module = version_;
  }
}

Contender ContenderMaker::make(const Choice& choice, Role role, DeviceState& device,
                               std::span<const ArgumentRef> arguments) {
  const DeviceScope scope(device.handle());
  const std::string name = space_->kernel(choice);
  Contender made{choice, macros_for(choice), version_};
  if (role == Role::trial || !made.macros.empty() || !holds(name)) {
    made.module = std::make_shared<ModuleState>(
        program_for(choice, made.macros),
        role == Role::trial ? std::nullopt : ModuleState::Remark(macros_text(made.macros)));
    pair_with_owner(made, role, device);
  }
  made.kernel = &made.module->kernel(name).select(arguments);
  made.kernel->launch({&device.default_stream(), nullptr, nullptr, arguments});
  version_->program().adopt(made.module->program().snapshot());
  return made;
}

}  // namespace kjit::detail
