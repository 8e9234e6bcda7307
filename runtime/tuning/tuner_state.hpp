#pragma once

#include <map>
#include <variant>

#include "runtime/module/live_module.hpp"
#include "runtime/tuning/decision.hpp"

namespace kjit::detail {

/// What a Tuner points to. Once a class of launches has a winner, finding it takes no lock and
/// allocates nothing.
class TunerState : public Follower {
 public:
  TunerState(std::shared_ptr<LiveModule> module, Space space, TuningOptions options);

  void launch(const TunedLaunch& launch);
  TuningResult last();
  Kernel first_candidate();

  bool check(const std::shared_ptr<ModuleState>& next) override;
  void forget() override;

 private:
  /// One class of launches on one device.
  struct Slot : std::enable_shared_from_this<Slot> {
    std::uint64_t key = 0;
    DeviceState* device = nullptr;
    Decision decision;
    /// The first of the ranking, once it has run, unless its variables must be copied.
    std::atomic<const Contender*> direct = nullptr;
    Mutex mutex;
    /// By their places in the ranking. One that cannot be built has its error instead.
    std::map<std::size_t, std::variant<Contender, std::exception_ptr>> built;
    std::shared_ptr<Slot> next;
  };

  /// What a launch ran.
  struct Outcome {
    std::shared_ptr<const Slot> slot;
    const Contender* contender = nullptr;
    bool was_stored = false;
  };

  Slot* find(std::uint64_t key, const DeviceState& device) const;
  std::shared_ptr<ContenderMaker> maker();
  /// Also says whether this thread tuned for it.
  std::pair<std::shared_ptr<Slot>, bool> slot_for(ContenderMaker& maker, const TunedLaunch& launch,
                                                  std::uint64_t key, DeviceState& device);
  /// False, with nothing done, if the module has been reloaded meanwhile.
  bool launch_slowly(const TunedLaunch& given, std::uint64_t key, DeviceState& device);
  bool run(const ContenderMaker& maker, const Outcome& outcome, const TunedLaunch& launch);
  /// Needs the lock.
  void settle_last();

  std::shared_ptr<LiveModule> module_;
  const Space space_;
  const TuningOptions options_;
  /// Its launch's size stands for that of any candidate's.
  const Choice first_choice_;

  /// The newest, for readers that take no lock. The gate keeps them alive.
  std::atomic<Slot*> first_slot_ = nullptr;
  /// If this is set, the last launch was of its `direct`.
  std::atomic<const Slot*> last_direct_ = nullptr;
  Mutex mutex_;
  std::shared_ptr<Slot> slots_;
  std::shared_ptr<ContenderMaker> maker_;
  std::shared_ptr<ModuleState> stand_in_;
  Outcome last_;
};

}  // namespace kjit::detail
