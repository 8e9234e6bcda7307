#pragma once

#include <chrono>
#include <list>

#include "runtime/backend/cpu/simt/block_run.hpp"

namespace kjit::detail {

/// Finds a launch that spins for ever. A core is stuck if its threads keep coming back to the very
/// same state, so a loop that counts its tries is never taken for one. The host could still end the
/// wait, so that must last for a second, on every core.
class DeadlockWatch {
 public:
  explicit DeadlockWatch(LaunchState& launch) : launch_(&launch) { ++launch.moving_cores; }
  DeadlockWatch(const DeadlockWatch&) = delete;
  DeadlockWatch& operator=(const DeadlockWatch&) = delete;
  ~DeadlockWatch();

  void note_progress();
  /// After each turn in which all the core's blocks spun. It reports a deadlock to the launch.
  void watch(const std::list<BlockRun>& blocks, std::chrono::steady_clock::time_point now);

 private:
  LaunchState* launch_;
  std::optional<std::uint64_t> state_;
  std::chrono::steady_clock::time_point window_start_;
  bool has_recurred_ = false;
  bool is_stuck_ = false;
  int windows_all_stuck_ = 0;
};

}  // namespace kjit::detail
