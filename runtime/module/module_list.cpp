#include "runtime/module/module_list.hpp"

#include "runtime/module/live_module.hpp"
#include "support/mutex.hpp"

namespace kjit {
namespace {

struct AllModules {
  Mutex mutex;
  std::vector<std::weak_ptr<detail::LiveModule>> modules;
};

AllModules& all_modules() {
  static auto* const all = new AllModules;
  return *all;
}

}  // namespace

void detail::add_to_module_list(const std::shared_ptr<LiveModule>& module) {
  AllModules& all = all_modules();
  const std::lock_guard lock(all.mutex);
  if (all.modules.size() == all.modules.capacity())
    std::erase_if(all.modules, [](const auto& each) { return each.expired(); });
  all.modules.push_back(module);
}

std::vector<std::shared_ptr<detail::LiveModule>> detail::whole_modules() {
  AllModules& all = all_modules();
  std::unique_lock lock(all.mutex);
  const std::vector<std::weak_ptr<LiveModule>> modules = all.modules;
  lock.unlock();
  std::vector<std::shared_ptr<LiveModule>> whole;
  for (const auto& each : modules) {
    if (auto state = each.lock(); state && !state->is_part) whole.push_back(std::move(state));
  }
  return whole;
}

void load_all_modules(Device device) {
  for (auto& state : detail::whole_modules()) {
    const ProgramTraits traits = state->version()->program().traits();
    // Plain CUDA in a program with a GPU is seldom meant for the CPU too, and is slow to translate.
    if (device.is_cuda() ? traits.runs_on_gpu : traits.runs_on_cpu && traits.is_launched_by_extent)
      detail::Access::make<Module>(std::move(state)).load(device);
  }
}

}  // namespace kjit
