#include "runtime/module/module_list.hpp"

#include "runtime/module/module_state.hpp"
#include "support/process_local.hpp"

namespace kjit {
namespace {

struct AllModules {
  std::mutex mutex;
  std::vector<std::weak_ptr<detail::ModuleState>> modules;
};

}  // namespace

void detail::add_to_module_list(const std::shared_ptr<ModuleState>& module) {
  AllModules& all = ProcessLocal<AllModules>::get();
  const std::lock_guard lock(all.mutex);
  if (all.modules.size() == all.modules.capacity())
    std::erase_if(all.modules, [](const auto& each) { return each.expired(); });
  all.modules.push_back(module);
}

std::vector<std::shared_ptr<detail::ModuleState>> detail::whole_modules() {
  AllModules& all = ProcessLocal<AllModules>::get();
  std::unique_lock lock(all.mutex);
  const std::vector<std::weak_ptr<ModuleState>> modules = all.modules;
  lock.unlock();
  std::vector<std::shared_ptr<ModuleState>> whole;
  for (const auto& each : modules) {
    if (auto state = each.lock(); state && !state->is_part) whole.push_back(std::move(state));
  }
  return whole;
}

void load_all_modules(Device device) {
  for (auto& state : detail::whole_modules()) {
    const ProgramTraits& traits = state->program().traits();
    if (device.is_cuda() ? traits.runs_on_gpu : traits.runs_on_cpu)
      detail::Access::make<Module>(std::move(state)).load(device);
  }
}

}  // namespace kjit
