#pragma once

#include <memory>

#include "kjit/stream.hpp"

struct CUevent_st;

namespace kjit {

/// A point in a stream's work, with the time at which it was reached. A shared handle.
class KJIT_API Event {
 public:
  enum class Timing : bool { off, on };

  explicit Event(Device device = current_device(), Timing timing = Timing::on);

  /// Marks the end of the work queued so far, on a stream of the event's device; by default the
  /// current one. In a capture, each replay records the event again.
  void record() const;
  void record(const Stream& stream) const;

  /// Both throw UnsupportedError while the capture that recorded the event is still open.
  bool is_complete() const;
  void synchronize() const;

  Device device() const;
  /// Null on the CPU.
  CUevent_st* native_handle() const;

 private:
  friend detail::Access;
  std::shared_ptr<detail::EventState> state_;
};

/// Waits for both events. Throws ArgumentError unless both were recorded, with timing, on one
/// device.
KJIT_API double elapsed_milliseconds(const Event& start, const Event& end);

}  // namespace kjit
