#pragma once

#include <memory>
#include <vector>

#include "runtime/stream/replay_timers.hpp"
#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

/// A finished capture.
class GraphState : public Resource {
 public:
  struct Parts {
    std::vector<std::shared_ptr<const void>> kept;
    /// Each is null if the graph has none.
    std::shared_ptr<Watch> checks;
    std::shared_ptr<ReplayTimers> timers;
    std::unique_ptr<Recording> recording;  // Last, so that it goes first.
  };

  GraphState(DeviceState& device, Parts parts, std::vector<Need> needs);
  ~GraphState() override;

  DeviceState& device() const { return *device_; }
  /// For a program that may replay it behind our back.
  Recording& expose() const;
  /// `stream` is of the graph's device, and does this for `owner`, which may be the same. On the
  /// CPU it throws what the work reports.
  void launch(StreamState& stream, StreamState& owner);

 private:
  DeviceState* device_;
  std::shared_ptr<Parts> parts_;
  std::vector<Need> needs_;
};

}  // namespace kjit::detail
