#include "runtime/module/module_state.hpp"

#include <algorithm>

#include "compiler/artifact/names/adjoint_name.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "compiler/artifact/protocol/diagnostic.hpp"
#include "compiler/client/workers/limits.hpp"
#include "runtime/stream/registry.hpp"
#include "support/threads.hpp"

namespace kjit::detail {
namespace {

/// Throws if it is there but broken.
bool has_kernel(Program& program, const std::string& name,
                const std::optional<Target>& target) try {
  program.interface(name, target);
  return true;
} catch (const ArgumentError&) {
  return false;
} catch (const CompileFailure& error) {
  if (!error.diagnostics().blames_name_expression()) throw;
  return false;
}

}  // namespace

Target ModuleState::target_for(const DeviceState& device) const {
  return device.is_cuda() ? program_->target_for(device.capability()) : Target("cpu");
}

Target ModuleState::as_fixed(const Target& target) const {
  const std::vector<Target>& fixed = program_->traits().fixed_targets;
  const bool stands_for_a_gpu = target.kind() == Target::Kind::cubin && target.suffix() == 0 &&
                                std::ranges::count(fixed, target) == 0;
  return stands_for_a_gpu ? program_->chosen_for(target.architecture()).value_or(target) : target;
}

std::optional<Target> ModuleState::likely_target() const {
  const ProgramTraits& traits = program_->traits();
  if (traits.has_one_signature || !traits.fixed_targets.empty() || !this_device().is_cuda())
    return std::nullopt;
  return target_for(this_device());
}

KernelState& ModuleState::kernel(std::string_view name) {
  if (const std::lock_guard lock(mutex_); kernels_.contains(name))
    return *kernels_.find(name)->second;
  const std::string normal = normalise_name_expression(name);
  const KernelTemplate* open_template = program_->open_template(normal);
  if (open_template == nullptr) program_->check_kernel(normal, likely_target());
  const std::lock_guard lock(mutex_);
  std::shared_ptr<KernelState>& kernel = kernels_[normal];
  if (!kernel) kernel = std::make_shared<KernelState>(*this, normal, open_template);
  kernels_.emplace(name, kernel);
  return *kernel;
}

Binaries ModuleState::binaries(const Target& target, const Program::OnBuilt& on_built) {
  const Target fixed = as_fixed(target);
  Binaries built = program_->binaries(fixed, Audience::this_process, on_built);
  built.log.insert(0, program_->flag_warnings(fixed));
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(built_, target) == 0) built_.push_back(target);
  return built;
}

bool ModuleState::build_like(ModuleState& old) {
  std::unique_lock lock(old.mutex_);
  const std::vector<Target> targets = old.built_;
  std::vector<KernelState*> kernels;
  for (const auto& [name, each] : old.kernels_) {
    // An adjoint is built again when a tape of the new code needs it.
    if (name == each->name() && !AdjointName::of(name)) kernels.push_back(each.get());
  }
  lock.unlock();

  const std::vector<DeviceState*> with_variables = old.devices_with_variables();
  for (DeviceState* device : with_variables) share_variables_of(old, *device);
  for (const Target& target : targets) binaries(target);
  std::atomic<bool> has_built = !targets.empty() || !with_variables.empty();
  for_each_index(kernels.size(), worker_count(), [&](std::size_t i) {
    KernelState& before = *kernels[i];
    for (DeviceState* device : before.devices()) {
      const DeviceScope scope(device->handle());
      has_built = true;
      if (has_kernel(*program_, before.name(), target_for(*device)))
        kernel(before.name()).load_like(before, *device);
    }
  });
  for (DeviceState* device : with_variables) held_variables(*device);
  return has_built;
}

void ModuleState::add_winner(const Winner& winner) {
  const std::lock_guard lock(mutex_);
  std::erase_if(winners_, [&](const Winner& other) {
    const auto question = [](const Winner& each) {
      return std::tie(each.kernel, each.space, each.device, each.launch);
    };
    return question(other) == question(winner);
  });
  winners_.insert(winner);
}

std::set<Winner> ModuleState::winners() {
  const std::lock_guard lock(mutex_);
  return winners_;
}

}  // namespace kjit::detail
