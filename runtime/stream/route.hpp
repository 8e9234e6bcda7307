#pragma once

#include <functional>
#include <span>

#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

/// Lets an operation that was given one stream do steps on other devices, each in that stream's
/// order, and in its capture if there is one.
class Route {
 public:
  explicit Route(StreamState& stream) : stream_(&stream), capture_(stream.capture()) {}

  StreamState& stream() const { return *stream_; }
  bool is_capturing() const { return capture_ != nullptr; }

  /// The stream on which `on` would run steps for that device.
  StreamState& stream_on(DeviceState& device) const;

  /// Calls `step` with a stream of `device`. Throws UnsupportedError if a CPU stream would have to
  /// capture a GPU's work, or the reverse.
  void on(DeviceState& device, FunctionRef<void(StreamState&)> step) const;

  /// Has a GPU's stream run work on host memory. Unless `may_defer` or in a capture, the work has
  /// run when this returns. It must not call the driver.
  void on_host(std::span<const Need> needs, bool may_defer, std::function<void()> work) const;

 private:
  StreamState* stream_;
  std::shared_ptr<Capture> capture_;
};

}  // namespace kjit::detail
