#include "kjit/stream.hpp"

#include "runtime/stream/capture.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit {
namespace {

using detail::state_of;
using detail::StreamState;

/// The program's handles are counted apart from those of arrays and captures. When its last one
/// goes, nobody can end a capture that began there, so that is cancelled.
std::shared_ptr<StreamState> handle_to(std::shared_ptr<StreamState> stream) {
  StreamState* pointer = stream.get();
  return {pointer,
          [held = std::move(stream)](StreamState* last) { detail::Capture::cancel(*last); }};
}

}  // namespace

Stream::Stream(Device device, int priority)
    : state_(handle_to(
          state_of(device).add_stream(state_of(device).backend().create_queue(priority)))) {}

Stream Stream::wrap(CUstream_st* stream, Device device) {
  auto state = state_of(device).add_stream(state_of(device).backend().wrap_queue(stream), true);
  state->capture();  // If it is in one, releases are held back from now on.
  return Stream(handle_to(std::move(state)));
}

Device Stream::device() const { return state_of(*this).device().handle(); }
int Stream::priority() const { return state_of(*this).queue().priority(); }

CUstream_st* Stream::native_handle() const {
  state_of(*this).expose();
  return static_cast<CUstream_st*>(state_->queue().native_handle());
}

void Stream::synchronize() const {
  StreamState& stream = state_of(*this);
  stream.end_wait(stream.drain());
}
bool Stream::is_idle() const { return state_of(*this).is_idle(); }
void Stream::wait(const Stream& other) const { state_of(*this).wait(state_of(other).mark()); }
bool Stream::is_capturing() const { return state_of(*this).capture() != nullptr; }

Stream current_stream(Device device) { return detail::this_stream(state_of(device)); }

void set_stream(const Stream& stream) { detail::choose_stream(stream); }

StreamScope::StreamScope(const Stream& stream)
    : device_(stream.device()), previous_(current_stream(stream.device())) {
  set_stream(stream);
}

StreamScope::~StreamScope() { set_stream(previous_); }

}  // namespace kjit
