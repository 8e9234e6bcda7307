#include "runtime/module_state.hpp"

#include "compiler/artifact/name_expression.hpp"
#include "runtime/registry.hpp"
#include "runtime/release.hpp"

namespace kjit::detail {

LoadedCode::LoadedCode(DeviceState& device, std::shared_ptr<const Artifact> artifact,
                       const std::string& name)
    : device_(&device),
      artifact_(std::move(artifact)),
      library_(device.backend().load(*artifact_, name)) {}

LoadedCode::~LoadedCode() {
  release_after(*this, device_->is_cuda() ? Disturbs::captures : Disturbs::nothing,
                [artifact = std::move(artifact_), library = std::move(library_)]() mutable {
                  library.reset();
                });
}

Target ModuleState::target_for(const DeviceState& device) const {
  return device.is_cuda() ? program_->target_for(device.capability()) : Target("cpu");
}

std::optional<Target> ModuleState::likely_target() const {
  if (program_->is_dialect() || !this_device().is_cuda()) return std::nullopt;
  return target_for(this_device());
}

KernelState& ModuleState::kernel(std::string_view name) {
  if (const std::lock_guard lock(mutex_); kernels_.contains(name))
    return *kernels_.find(name)->second;
  const std::string normal = normalise_name_expression(name);
  program_->check_kernel(normal, likely_target());
  const std::lock_guard lock(mutex_);
  std::shared_ptr<KernelState>& kernel = kernels_[normal];
  if (!kernel) kernel = std::make_shared<KernelState>(*this, normal);
  kernels_.emplace(name, kernel);
  return *kernel;
}

LoadedCode& ModuleState::load(DeviceState& device,
                              const std::shared_ptr<const Artifact>& artifact) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<LoadedCode>& code = loaded_[{&device, artifact.get()}];
  if (!code) code = std::make_shared<LoadedCode>(device, artifact, program_->name());
  return *code;
}

}  // namespace kjit::detail
