#include "runtime/backend/cpu/simt/deadlock.hpp"

#include "kjit/error.hpp"

namespace kjit::detail {

DeadlockWatch::~DeadlockWatch() {
  if (!is_stuck_) --launch_->moving_cores;
}

void DeadlockWatch::note_progress() {
  if (std::exchange(is_stuck_, false)) ++launch_->moving_cores;
  state_.reset();
  windows_all_stuck_ = 0;
}

void DeadlockWatch::watch(const std::list<BlockRun>& blocks,
                          std::chrono::steady_clock::time_point now) {
  constexpr std::chrono::milliseconds window(250);
  std::uint64_t state = 0;
  for (const BlockRun& block : blocks) state = (state * 31) + block.fingerprint();
  if (!state_) {
    state_ = state;
    window_start_ = now;
    has_recurred_ = false;
    return;
  }
  has_recurred_ |= state == *state_;
  if (now - window_start_ < window) return;
  if (!std::exchange(has_recurred_, false)) return note_progress();
  window_start_ = now;
  if (!std::exchange(is_stuck_, true)) --launch_->moving_cores;
  windows_all_stuck_ = launch_->moving_cores == 0 ? windows_all_stuck_ + 1 : 0;
  if (windows_all_stuck_ < 4) return;
  const bool are_all_started = launch_->next_block >= launch_->blocks;
  launch_->report<CheckError>(
      fmt::format("a deadlock: every thread that is left waits for ever{}; {}",
                  are_all_started ? "" : ", perhaps for a block that no GPU has room to start",
                  blocks.front().describe_spinner()));
}

}  // namespace kjit::detail
