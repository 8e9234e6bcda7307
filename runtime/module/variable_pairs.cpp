#include "runtime/module/variable_pairs.hpp"

#include <algorithm>

#include "runtime/array/copy.hpp"

namespace kjit::detail {
namespace {

/// The variables of a program as they start. Each of these loads it once more.
class InitialValues {
 public:
  InitialValues(const ModuleState& module, DeviceState& device)
      : twin_(module.shared_program()), device_(&device) {}

  std::string of(const std::string& name) {
    if (variables_.empty()) variables_ = twin_.held_variables(*device_);
    const Elements& variable = std::ranges::find(variables_, name, &HeldVariable::name)->elements;
    return bytes_on_host(variable, device_->service_stream());
  }

 private:
  ModuleState twin_;
  DeviceState* device_;
  std::vector<HeldVariable> variables_;
};

}  // namespace

std::vector<VariablePair> pair_variables(ModuleState& from, ModuleState& to, DeviceState& device) {
  const std::vector<HeldVariable> before = from.held_variables(device);
  const bool is_in_code = !to.program().traits().has_variable_buffer;
  InitialValues of_old(from, device);
  InitialValues of_new(to, device);
  InitialValues of_new_again(to, device);
  std::vector<VariablePair> pairs;
  for (const HeldVariable& now : to.held_variables(device)) {
    const auto old = std::ranges::find(before, now.name, &HeldVariable::name);
    if (old == before.end() || old->type != now.type || old->elements.dtype != now.elements.dtype ||
        old->elements.size != now.elements.size)
      continue;
    const bool starts_alike = is_in_code ? of_new.of(now.name) == of_old.of(now.name)
                                         : now.declared->initial == old->declared->initial;
    // An address differs between two loads. With no type, it may be a constant that was edited.
    const bool is_state = !now.is_constant &&
                          (starts_alike || !is_in_code ||
                           (!now.type.empty() && of_new.of(now.name) == of_new_again.of(now.name)));
    pairs.push_back({now.name, old->elements, now.elements, is_state, starts_alike,
                     is_in_code ? "" : now.declared->members});
  }
  return pairs;
}

}  // namespace kjit::detail
