// Compiles several modules side by side, and reports the progress.

#include <chrono>

#include "compiler/client/workers/limits.hpp"
#include "runtime/module/live_module.hpp"
#include "support/mutex.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

using detail::ModuleState;
using Clock = std::chrono::steady_clock;
using Progress = std::function<void(const CompileProgress&)>;
using ChooseTarget = std::function<Target(const ModuleState&)>;

/// Counts the binaries of several modules.
class Tally {
 public:
  Tally(const std::vector<std::shared_ptr<ModuleState>>& modules, const Progress& progress)
      : progress_(&progress), left_(modules.size(), 1), times_(modules.size()) {
    if (!progress) return;
    for_each_index(modules.size(), worker_count(), [&](std::size_t i) {
      const auto start = Clock::now();
      try {
        left_[i] = modules[i]->program().declarations().binary_count;
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its compile will say the same.
      }
      times_[i] = Clock::now() - start;
    });
    for (const std::size_t count : left_) now_.total += count;
  }

  /// Counting a dialect module's binaries is the first step of compiling it.
  Clock::duration time_to_count(std::size_t module) const { return times_[module]; }

  /// False if that module had none left.
  bool count_one(std::size_t module, const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (!*progress_ || left_[module] == 0) return false;
    --left_[module];
    ++now_.done;
    now_.name = name;
    const LongWait waiting;
    (*progress_)(now_);
    return true;
  }

 private:
  const Progress* progress_;
  Mutex mutex_;
  std::vector<std::size_t> left_;
  std::vector<Clock::duration> times_;
  CompileProgress now_;
};

std::vector<CompileReport> compile_each(const std::vector<Module>& handles,
                                        const ChooseTarget& choose, const Progress& progress) {
  std::vector<std::shared_ptr<ModuleState>> modules;
  modules.reserve(handles.size());
  for (const Module& module : handles) modules.push_back(detail::version_of(module));
  Tally tally(modules, progress);
  std::vector<CompileReport> reports(modules.size());
  for_each_index(modules.size(), worker_count(), [&](std::size_t i) {
    ModuleState& module = *modules[i];
    const auto start = Clock::now() - tally.time_to_count(i);
    try {
      const auto count = [&](const std::string& name) { tally.count_one(i, name); };
      reports[i] = module.binaries(choose(module), count).report();
    } catch (const Error&) {
      while (tally.count_one(i, module.program().name())) {
      }
      throw;
    }
    reports[i].seconds = std::chrono::duration<double>(Clock::now() - start).count();
  });
  return reports;
}

}  // namespace

std::vector<CompileReport> compile_all(const std::vector<Module>& modules, const Target& target,
                                       const Progress& progress) {
  return compile_each(modules, [&](const ModuleState&) { return target; }, progress);
}

std::vector<CompileReport> compile_all(const std::vector<Module>& modules, Device device,
                                       const Progress& progress) {
  const detail::DeviceState& state = detail::state_of(device);
  return compile_each(
      modules, [&](const ModuleState& module) { return module.target_for(state); }, progress);
}

}  // namespace kjit
