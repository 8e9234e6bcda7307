#include "kjit/event.hpp"

#include "runtime/stream/capture.hpp"
#include "runtime/stream/registry.hpp"
#include "support/mutex.hpp"

namespace kjit {
namespace detail {

struct EventState {
  DeviceState* device;
  bool timing;
  std::shared_ptr<Marker> marker;

  Mutex mutex;
  /// Of the last record. With no stream, there has been none.
  Use use;
  /// Where that was in a capture: what a stream waits for in order to fork from it.
  std::shared_ptr<Marker> fork;
  std::weak_ptr<Capture> capture;
  std::atomic<bool> is_in_graph = false;

  Point point() {
    std::unique_lock lock(mutex);
    Point point{fork, use, capture.lock()};
    lock.unlock();
    if (point.capture && point.capture->is_open_on(*point.use.stream)) return point;
    return {marker, point.use, nullptr};
  }

  Point point_outside_capture() {
    Point result = point();
    if (result.capture)
      fail<UnsupportedError>(
          "this event was recorded in a capture that is still open, so it cannot be reached yet");
    return result;
  }
};

}  // namespace detail

namespace {

using detail::Access;
using detail::state_of;

detail::EventState& state_of(const Event& event) { return Access::state(event, "Event"); }

}  // namespace

Event::Event(Device device, Timing timing) : state_(std::make_shared<detail::EventState>()) {
  state_->device = &state_of(device);
  state_->timing = timing == Timing::on;
  state_->marker = state_->device->backend().create_marker(state_->timing);
}

void Event::record() const { record(detail::this_stream(*state_of(*this).device)); }

void Event::record(const Stream& stream) const {
  if (stream.device() != device()) {
    fail<ArgumentError>("an event of {} cannot be recorded on a stream of {}", device().id(),
                        stream.device().id());
  }
  detail::Point point = state_of(stream).mark(state_->marker);
  if (point.capture) {
    point.capture->keep(state_->marker);
    point.capture->add_fork(point.marker);
  }
  const std::lock_guard lock(state_->mutex);
  state_->use = std::move(point.use);
  state_->fork = std::move(point.marker);
  state_->capture = point.capture;
  state_->is_in_graph = point.capture != nullptr;
}

bool Event::is_complete() const {
  return state_of(*this).point_outside_capture().marker->is_reached();
}

void Event::synchronize() const {
  const detail::Point point = state_of(*this).point_outside_capture();
  point.marker->wait();
  if (!point.use.stream) return;
  point.use.stream->end_wait(point.use.ticket);
  // The tickets of a graph's replays are not known here.
  if (state_->is_in_graph)
    detail::Watches::throw_failure(
        detail::Wait::for_stream(*point.use.stream, detail::Wait::all_tickets));
}

Device Event::device() const { return state_of(*this).device->handle(); }

CUevent_st* Event::native_handle() const {
  return static_cast<CUevent_st*>(state_of(*this).marker->native_handle());
}

void Stream::wait(const Event& event) const {
  const detail::Point point = state_of(event).point();
  if (!point.use.stream)
    fail<ArgumentError>("a stream cannot wait for an event that was never recorded");
  state_of(*this).wait(point);
}

double elapsed_milliseconds(const Event& start, const Event& end) {
  if (start.device() != end.device())
    fail<ArgumentError>("there is no common clock for events of {} and {}", start.device().id(),
                        end.device().id());
  for (const Event* event : {&start, &end}) {
    if (!state_of(*event).timing)
      fail<ArgumentError>("this event was made with Event::Timing::off");
    if (!state_of(*event).point().use.stream)
      fail<ArgumentError>("this event was never recorded, so it has no time");
    event->synchronize();
  }
  return state_of(end).marker->milliseconds_since(*state_of(start).marker);
}

}  // namespace kjit
