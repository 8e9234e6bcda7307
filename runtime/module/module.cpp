#include "kjit/module.hpp"

#include "compiler/artifact/names/name_expression.hpp"
#include "runtime/module/live_module.hpp"
#include "runtime/module/timed.hpp"

namespace kjit {

using detail::Access;
using detail::ModuleState;
using detail::version_of;

AnyArray Module::global(std::string_view name, DType type, Device device) const {
  detail::LiveModule& module = detail::state_of(*this);
  const Gate::Inside inside(module.gate());
  return detail::make_array(
      module.current()->variable(detail::state_of(device), std::string(name), type));
}

bool Module::reload() const { return detail::state_of(*this).reload(); }

std::vector<Target> Module::fixed_targets() const {
  return version_of(*this)->program().traits().fixed_targets;
}

bool Module::runs_on_cpu() const { return version_of(*this)->program().traits().runs_on_cpu; }

bool Module::is_dialect() const {
  return version_of(*this)->program().traits().is_launched_by_extent;
}

std::vector<std::filesystem::path> Module::headers() const {
  const std::vector<std::string> paths = version_of(*this)->program().headers();
  return {paths.begin(), paths.end()};
}

Kernel Module::kernel(std::string_view name) const {
  detail::state_of(*this);
  return Access::make<Kernel>(detail::LiveKernel::make(state_, name));
}

CompileReport Module::compile(Device device) const {
  return compile(version_of(*this)->target_for(detail::state_of(device)));
}

CompileReport Module::compile(const Target& target) const {
  const auto version = version_of(*this);
  ModuleState& module = *version;
  return detail::timed([&] { return module.binaries(target).report(); });
}

void Module::load(Device device) const {
  const auto version = version_of(*this);
  ModuleState& module = *version;
  if (!module.program().traits().is_launched_by_extent) {
    detail::DeviceState& state = detail::state_of(device);
    for (const Built& part : module.binaries(module.target_for(state)).all)
      module.load_part(state, part.artifact);
    return;
  }
  for (const Signature& kernel :
       module.binaries(module.target_for(detail::state_of(device))).report().kernels)
    module.kernel(kernel.name).load(detail::state_of(device));
}

CUmod_st* Module::native_handle(Device device) const {
  const auto version = version_of(*this);
  ModuleState& module = *version;
  if (device.is_cpu()) return nullptr;
  if (module.program().traits().is_launched_by_extent) {
    fail<UnsupportedError>(
        "{} has no one CUmodule, as each dialect kernel is loaded alone; use Kernel::native_handle",
        module.program().name());
  }
  detail::DeviceState& gpu = detail::state_of(device);
  const auto whole = [&](const Target& target) {
    return Code{module.program().whole(target).artifact};
  };
  return static_cast<CUmod_st*>(module.load(gpu, whole).code->library().native_handle());
}

std::string Module::emit_ir(std::string_view pass, std::string_view kernel) const {
  return version_of(*this)->program().emit_ir(
      std::string(pass), kernel.empty() ? "" : normalise_name_expression(kernel));
}

std::string Module::emit(std::string_view kernel) const {
  return version_of(*this)->program().emit(kernel.empty() ? "" : normalise_name_expression(kernel));
}

}  // namespace kjit
