#include "runtime/tuning/tuner_state.hpp"

#include "compiler/artifact/protocol/diagnostic.hpp"
#include "kjit/copy.hpp"
#include "runtime/module/relocation.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"
#include "support/log.hpp"
#include "support/settings.hpp"

namespace kjit::detail {
namespace {

bool is_empty_launch(const LaunchRequest& request) {
  if (request.extent != nullptr) return std::ranges::count(*request.extent, 0) > 0;
  const Dim3& blocks = request.grid->blocks;
  return blocks.x == 0 || blocks.y == 0 || blocks.z == 0;
}

/// Calls `attempt` with 0, 1, 2... until it does not throw an error that may be one candidate's
/// own. If it always does, the first is thrown.
template <class Attempt>
auto first_that_works(std::size_t count, const Attempt& attempt) {
  std::exception_ptr first;
  for (std::size_t i = 0; i < count; ++i) {
    try {
      return attempt(i);
    } catch (const DeviceError&) {
      throw;
    } catch (const OutOfMemoryError&) {
      throw;
    } catch (const Error&) {
      if (!first) first = std::current_exception();
    }
  }
  std::rethrow_exception(first);
}

/// Throws unless it compiles for the device.
Kernel kernel_of(const ContenderMaker& maker, Space::Index index, DeviceState& device) {
  const DeviceScope scope(device.handle());
  const Choice choice = maker.space().choice(index);
  const std::shared_ptr<Program> program = maker.program_for(choice, maker.macros_for(choice));
  const Module module = make_module(program);
  state_of(module).is_part = true;
  Kernel kernel = module.kernel(maker.space().kernel(choice));
  if (!program->traits().is_launched_by_extent)
    program->interface(kernel.name(), version_of(module)->target_for(device));
  maker.version()->program().adopt(program->snapshot());
  return kernel;
}

}  // namespace

TunerState::TunerState(std::shared_ptr<LiveModule> module, Space space, TuningOptions options)
    : module_(std::move(module)),
      space_(std::move(space)),
      options_(std::move(options)),
      first_choice_(space_.choice(space_.opening().front())) {}

TunerState::Slot* TunerState::find(std::uint64_t key, const DeviceState& device) const {
  Slot* slot = first_slot_.load(std::memory_order_acquire);
  while (slot != nullptr && (slot->key != key || slot->device != &device)) slot = slot->next.get();
  return slot;
}

[[gnu::hot]] void TunerState::launch(const TunedLaunch& launch) {
  const std::uint64_t key = launch.with(first_choice_, quick_class_of);
  DeviceState* device = nullptr;
  {
    const Gate::Inside inside(module_->gate());
    device = &device_for({launch.stream, nullptr, nullptr, launch.arguments},
                         module_->current()->program());
    const Slot* slot = find(key, *device);
    const Contender* best =
        slot != nullptr ? slot->direct.load(std::memory_order_acquire) : nullptr;
    if (best != nullptr &&
        (slot->decision.source != Decision::Source::none || !settings::tuning.get())) [[likely]] {
      try {
        // With a stream, the launch need not look for its device again.
        const TunedLaunch placed{launch.stream != nullptr ? launch.stream : &this_stream(*device),
                                 launch.shape, launch.arguments};
        placed.with(best->choice,
                    [&](const LaunchRequest& request) { best->kernel->launch(request); });
        if (last_direct_.load(std::memory_order_relaxed) != slot) last_direct_ = slot;
        return;
      } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch): another may take it.
      }
    }
  }
  while (!launch_slowly(launch, key, *device)) {
  }
}

std::shared_ptr<ContenderMaker> TunerState::maker() {
  const Gate::Inside inside(module_->gate());
  const std::lock_guard lock(mutex_);
  if (maker_) return maker_;
  maker_ = std::make_shared<ContenderMaker>(space_, module_->current(), stand_in_);
  maker_->checks_names = !last_.slot;
  return maker_;
}

std::pair<std::shared_ptr<TunerState::Slot>, bool> TunerState::slot_for(ContenderMaker& maker,
                                                                        const TunedLaunch& launch,
                                                                        std::uint64_t key,
                                                                        DeviceState& device) {
  const auto known = [&]() -> std::shared_ptr<Slot> {
    const std::lock_guard lock(mutex_);
    Slot* found = maker_.get() == &maker ? find(key, device) : nullptr;
    return found != nullptr ? found->shared_from_this() : nullptr;
  }();
  if (known && known->decision.source != Decision::Source::none) return {known, false};

  const RecorderScope trials_are_not_recorded(nullptr);
  const Stream& stream = *launch.stream;
  const bool is_empty = launch.with(first_choice_, is_empty_launch);
  const char* obstacle = nullptr;
  if (!settings::tuning.get()) obstacle = "tuning is turned off";
  if (stream.is_capturing()) obstacle = "nothing is tuned in a capture; launch it once before";
  auto slot = std::make_shared<Slot>();
  slot->key = key;
  slot->device = &device;
  slot->decision =
      decide(maker, options_, launch, device, obstacle != nullptr || is_empty ? nullptr : &stream);
  if (slot->decision.source == Decision::Source::none) {
    if (known) return {known, false};
    if (!is_empty) {
      log(LogLevel::warning,
          "{} has no stored result of tuning, and runs its first candidate, as {}",
          space_.expression(), obstacle);
    }
  }
  const std::lock_guard lock(mutex_);
  if (maker_.get() == &maker) {
    slot->next = std::exchange(slots_, slot);
    first_slot_ = slot.get();
  }
  return {slot, slot->decision.source == Decision::Source::tuned};
}

bool TunerState::launch_slowly(const TunedLaunch& given, std::uint64_t key, DeviceState& device) {
  const Stream stream = given.stream != nullptr ? *given.stream : this_stream(device);
  const TunedLaunch launch{&stream, given.shape, given.arguments};
  const std::shared_ptr<ContenderMaker> made_by = maker();
  const std::pair<std::shared_ptr<Slot>, bool> found = slot_for(*made_by, launch, key, device);
  Slot& slot = *found.first;
  const Decision& decision = slot.decision;
  return first_that_works(decision.ranking.size(), [&](std::size_t place) {
    std::unique_lock lock(slot.mutex);
    auto built = slot.built.find(place);
    if (built == slot.built.end()) {
      try {
        built = slot.built
                    .emplace(place,
                             made_by->make(space_.choice(decision.ranking[place]),
                                           ContenderMaker::Role::winner, device, launch.arguments))
                    .first;
      } catch (const CompileFailure&) {
        built = slot.built.emplace(place, std::current_exception()).first;
      }
    }
    lock.unlock();
    const auto* contender = std::get_if<Contender>(&built->second);
    if (contender == nullptr) std::rethrow_exception(std::get<std::exception_ptr>(built->second));
    const bool was_stored = decision.source != Decision::Source::none && !found.second;
    if (!run(*made_by, {found.first, contender, was_stored}, launch)) return false;
    if (place == 0 && contender->variables.empty()) slot.direct = contender;
    return true;
  });
}

bool TunerState::run(const ContenderMaker& maker, const Outcome& outcome,
                     const TunedLaunch& launch) {
  const Contender& contender = *outcome.contender;
  // No other launch may write the module's variables while this one has copies of them.
  std::optional<Gate::Inside> inside;
  std::optional<Gate::Closed> closed;
  if (contender.variables.empty()) {
    inside.emplace(module_->gate());
  } else {
    closed.emplace(module_->gate());
  }
  if (module_->current() != maker.version()) return false;

  const RelocatedArguments arguments(launch.arguments, moves_of(contender.variables));
  for (const VariablePair& pair : contender.variables)
    copy(make_array(pair.to), make_array(pair.from), *launch.stream);
  TunedLaunch{launch.stream, launch.shape, arguments.items()}.with(
      contender.choice, [&](const LaunchRequest& request) { contender.kernel->launch(request); });
  for (const VariablePair& pair : contender.variables)
    copy(make_array(pair.from), make_array(pair.to), *launch.stream);
  const std::lock_guard lock(mutex_);
  last_direct_ = nullptr;
  last_ = outcome;
  return true;
}

void TunerState::settle_last() {
  if (const Slot* slot = last_direct_.exchange(nullptr))
    last_ = {slot->shared_from_this(), slot->direct,
             slot->decision.source != Decision::Source::none};
}

TuningResult TunerState::last() {
  const std::lock_guard lock(mutex_);
  settle_last();
  if (!last_.slot)
    fail<ArgumentError>("the tuner of {} has not been launched yet", space_.expression());
  TuningResult result = last_.slot->decision.result;
  result.choice = last_.contender->choice;
  result.kernel = last_.contender->kernel->name();
  result.was_stored = last_.was_stored;
  return result;
}

Kernel TunerState::first_candidate() {
  const std::shared_ptr<ContenderMaker> made_by = maker();
  const std::vector<Space::Index>& opening = space_.opening();
  return first_that_works(opening.size(), [&](std::size_t i) {
    return kernel_of(*made_by, opening[i], this_device());
  });
}

bool TunerState::check(const std::shared_ptr<ModuleState>& next) {
  std::map<DeviceState*, std::vector<Space::Index>> rankings;
  std::unique_lock lock(mutex_);
  for (const Slot* slot = slots_.get(); slot != nullptr; slot = slot->next.get())
    rankings.emplace(slot->device, slot->decision.ranking);
  lock.unlock();
  if (rankings.empty()) rankings.emplace(&this_device(), space_.opening());
  const ContenderMaker made_by(space_, next, nullptr);
  for (const auto& each : rankings) {
    first_that_works(std::min<std::size_t>(each.second.size(), 8), [&](std::size_t i) {
      return kernel_of(made_by, each.second[i], *each.first);
    });
  }
  return true;
}

void TunerState::forget() {
  const std::lock_guard lock(mutex_);
  settle_last();
  first_slot_ = nullptr;
  slots_ = nullptr;
  if (maker_) stand_in_ = std::exchange(maker_, nullptr)->stand_in();
}

}  // namespace kjit::detail
