#pragma once

#include <memory>

#include "kjit/stream.hpp"

struct CUevent_st;

namespace kjit {

/// A point in a stream's work, with the time at which it was reached. A shared handle.
class KJIT_API Event {
 public:
  /// Whether an event records the time, which `elapsed_milliseconds` needs.
  enum class Timing : bool { off, on };

  /// An event that has not been recorded yet.
  explicit Event(Device device = current_device(), Timing timing = Timing::on);

  /// Marks the end of the work queued so far on the current stream of the event's device. It does
  /// not wait. In a capture, each replay records the event again.
  void record() const;
  /// The same, on `stream`. Throws ArgumentError for a stream of another device.
  void record(const Stream& stream) const;

  /// Whether the work before the event has finished. It does not wait. Throws UnsupportedError
  /// while the capture that recorded the event is still open.
  bool is_complete() const;
  /// Waits for the work before the event. Throws as `is_complete` does, and any error of its
  /// stream's work up to there.
  void synchronize() const;

  /// The device on whose streams it can be recorded.
  Device device() const;
  /// The CUevent; null on the CPU.
  CUevent_st* native_handle() const;

 private:
  friend detail::Access;
  std::shared_ptr<detail::EventState> state_;
};

/// Waits for both events, and returns the time between them. Throws ArgumentError unless both were
/// recorded, with timing, on one device.
KJIT_API double elapsed_milliseconds(const Event& start, const Event& end);

}  // namespace kjit
