#pragma once

#include <deque>

#include "runtime/tape/outside_writes.hpp"
#include "runtime/tape/saving.hpp"

namespace kjit::detail {

/// The steps from `first` to the next checkpoint, and the way back to before them.
struct Checkpoint {
  std::size_t first = 0;
  Undo undo{};
};

/// What a tape holds, and the recorder that fills it.
class TapeState : public Recorder {
 public:
  /// `undo`, unless it is null, also learns of all that the work writes.
  explicit TapeState(const TapeOptions& options, Undo* undo = nullptr)
      : options_(options), undo_(undo) {}

  /// Throws UnsupportedError inside a recording.
  void record(const std::function<void()>& work);
  void record_custom(const std::function<void()>& forward,
                     std::function<void(const Gradients&)> backward);

  AnyArray perform(Operation operation) override;
  void launch(KernelState& kernel, const LaunchRequest& request) override;

  const TapeOptions& options() const { return options_; }
  const std::deque<Step>& steps() const { return steps_; }
  /// Empty unless the options ask for them. Then no step has saved anything.
  const std::vector<Checkpoint>& checkpoints() const { return checkpoints_; }
  OutsideWrites& outside_writes() { return outside_writes_; }
  Mutex& mutex() { return mutex_; }

 private:
  /// `run` may add touches of new arrays.
  void add(Step&& step, FunctionRef<void(Step&)> run);
  void keep_for_checkpoint(const Step& step);
  void append(Step&& step);

  TapeOptions options_;
  Undo* undo_;
  std::deque<Step> steps_;
  /// The steps so far of a custom one.
  std::optional<std::vector<Step>> parts_;
  NeededValues needed_;
  std::vector<Checkpoint> checkpoints_;
  std::size_t bytes_in_earlier_checkpoints_ = 0;
  std::size_t written_since_checkpoint_ = 0;
  OutsideWrites outside_writes_;
  Mutex mutex_;
};

}  // namespace kjit::detail
