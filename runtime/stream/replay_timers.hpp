#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/backend/backend.hpp"
#include "runtime/stream/resource.hpp"

namespace kjit::detail {

/// A ScopedTimer in a graph, which records the two markers at each replay.
struct ReplayTimer {
  std::shared_ptr<Marker> start;
  std::shared_ptr<Marker> end;
  std::function<void(double milliseconds)> report;
};

class ReplayTimers : public std::enable_shared_from_this<ReplayTimers> {
 public:
  explicit ReplayTimers(std::vector<ReplayTimer> timers) : timers_(std::move(timers)) {}

  /// Numbers a replay that is about to be queued.
  std::uint64_t count_replay() { return ++replays_; }
  /// Reports the times once `work` has ended, unless a later replay has taken the markers by then.
  void report_after(Use work, std::uint64_t replay);

 private:
  std::vector<ReplayTimer> timers_;
  std::atomic<std::uint64_t> replays_ = 0;
};

}  // namespace kjit::detail
