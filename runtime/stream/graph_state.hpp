#pragma once

#include <memory>
#include <vector>

#include "runtime/stream/replay_timers.hpp"
#include "runtime/stream/stand_ins.hpp"
#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

/// What a capture recorded, with all that the work needs.
struct CapturedWork {
  std::vector<std::shared_ptr<const void>> kept;
  std::vector<Need> needs;
  /// Its own, and those of the graphs that it replays.
  std::vector<std::shared_ptr<Watch>> checks;
  std::vector<std::shared_ptr<ReplayTimers>> timers;
  /// Work that was captured after a variable had moved has its own copies for that.
  std::uint64_t stand_ins_before = stand_in_count();
  // Last, so that they go first.
  std::vector<Piece> pieces;
  std::unique_ptr<Executable> executable;
};

/// Destroys it once `replays` are over, and that can break no capture.
std::shared_ptr<CapturedWork> hold_work(CapturedWork work, const DeviceState& device,
                                        std::shared_ptr<Resource> replays);

/// A graph. An update gives it other work; replays that were queued or captured keep theirs.
class GraphState {
 public:
  GraphState(const Stream& origin, CapturedWork work);

  DeviceState& device() const { return *device_; }
  /// The stream that it was captured on, while the program has that; else the current one.
  Stream stream_for_update() const;
  void update(CapturedWork work);

  /// For a program that may replay it behind our back.
  Executable& expose();
  /// `stream` is of the graph's device, and does this for `owner`, which may be the same. On the
  /// CPU it throws what the work reports.
  void launch(StreamState& stream, StreamState& owner);

 private:
  void replay(StreamState& stream, StreamState& owner);
  /// Needs the lock.
  void watch_for_good();

  DeviceState* device_;
  std::weak_ptr<StreamState> origin_;
  /// Every replay writes this, so that no two overlap.
  std::shared_ptr<Resource> replays_ = std::make_shared<Resource>();
  Mutex mutex_;
  std::shared_ptr<CapturedWork> work_;
  bool is_exposed_ = false;
  /// While `stand_in_count()` is this, the work needs none.
  std::atomic<std::uint64_t> stand_ins_ruled_out_ = 0;
};

}  // namespace kjit::detail
