#pragma once

#include <set>

#include "runtime/tape/adjoint_launch.hpp"
#include "runtime/tape/tape_state.hpp"

namespace kjit::detail {

/// One run of a tape backwards.
class BackwardPass {
 public:
  /// Finds what is to be done, and refuses what cannot be. `loss` may be null.
  BackwardPass(TapeState& tape, std::vector<Wanted> wanted, const Elements* loss);

  void run();

  Regions& regions() { return regions_; }

  // For Gradients.
  Elements gradient_of(const Elements& array);
  Elements earlier_values_of(const Elements& array) const;

 private:
  /// Gives the device whose storage for loops ran out, or null.
  DeviceState* attempt(std::size_t loop_bytes, bool can_grow);
  void sweep();
  void sweep_checkpoint(const Checkpoint& checkpoint, std::size_t end);
  /// The arrays are as the step left them, and end as it found them.
  void undo(std::size_t index, std::span<const Saved> saved);
  void undo_operation(const Step& step, const StepActivity& activity);
  void undo_custom(const Step& step, const StepActivity& activity, std::span<const Saved> saved);
  void put_back(std::span<const Saved> saved);

  TapeState* tape_;
  const Elements* loss_;
  Regions regions_;
  std::vector<StepActivity> activity_;
  std::map<std::size_t, AdjointLaunch> adjoints_;
  std::size_t first_needed_ = 0;

  // During an attempt.
  std::optional<Mirrors> mirrors_;
  std::optional<LoopStorage> storage_;
  /// Back to what the work left.
  Undo finals_;
  /// Of the custom step whose backward function is running.
  std::span<const Saved> saved_;
  std::set<const Region*> asked_;
};

}  // namespace kjit::detail
