#include "runtime/module/live_module.hpp"

#include "runtime/module/compile_ahead.hpp"
#include "runtime/module/module_list.hpp"
#include "runtime/module/variable_moves.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit::detail {
namespace {

/// For a module that has built nothing, so that a broken edit still throws.
void check_source(ModuleState& module) {
  Program& program = module.program();
  const ProgramTraits& traits = program.traits();
  if (traits.is_prebuilt || traits.is_launched_by_extent) {
    program.declarations();
  } else if (this_device().is_cuda() || traits.runs_on_cpu) {
    program.binaries(module.target_for(this_device()), Audience::variables, {});
  }
}

}  // namespace

LiveModule::LiveModule(ModuleSource source)
    : version_(std::make_shared<ModuleState>(source.program())), source_(std::move(source)) {}

std::shared_ptr<ModuleState> LiveModule::version() {
  const Gate::Inside inside(gate_);
  return version_;
}

ModuleSource LiveModule::source() {
  const Gate::Inside inside(gate_);
  return source_;
}

void LiveModule::add_follower(const std::shared_ptr<Follower>& follower) {
  const std::lock_guard lock(followers_mutex_);
  if (followers_.size() == followers_.capacity()) {
    std::erase_if(followers_, [](const auto& each) { return each.expired(); });
    followers_.reserve(2 * followers_.size());
  }
  followers_.push_back(follower);
}

std::vector<std::shared_ptr<Follower>> LiveModule::followers() {
  std::vector<std::shared_ptr<Follower>> alive;
  const std::lock_guard lock(followers_mutex_);
  for (const auto& each : followers_) {
    if (auto follower = each.lock()) alive.push_back(std::move(follower));
  }
  return alive;
}

bool LiveModule::reload() {
  const std::lock_guard lock(reloading_);
  std::optional<ModuleSource> source = source_.edited();
  if (!source) return false;
  auto other = std::make_shared<ModuleState>(source->program());
  bool has_compiled = other->build_like(*version_);
  for (const auto& follower : followers()) has_compiled |= follower->check(other);
  if (!has_compiled) check_source(*other);

  const Gate::Closed closed(gate_);
  move_variables(*version_, *other);
  version_.swap(other);
  std::swap(source_, *source);
  for (const auto& follower : followers()) follower->forget();
  return true;
}

std::shared_ptr<LiveKernel> LiveKernel::make(const std::shared_ptr<LiveModule>& module,
                                             std::string_view name) {
  const Gate::Inside inside(module->gate());
  auto kernel = std::make_shared<LiveKernel>(module, module->current()->kernel(name));
  module->add_follower(kernel);
  return kernel;
}

bool LiveKernel::check(const std::shared_ptr<ModuleState>& next) {
  next->kernel(name_);
  return false;
}

Module make_module(ModuleSource source) {
  auto state = std::make_shared<LiveModule>(std::move(source));
  add_to_module_list(state);
  start_compiling_ahead();
  return Access::make<Module>(std::move(state));
}

}  // namespace kjit::detail
