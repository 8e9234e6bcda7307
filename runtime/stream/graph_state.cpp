#include "runtime/stream/graph_state.hpp"

#include "runtime/stream/release.hpp"

namespace kjit::detail {
namespace {

/// Empties all the records.
std::exception_ptr first_error_in(const Watch& watch) {
  std::exception_ptr first;
  for (const Check& check : watch.checks) {
    std::exception_ptr error = check.take_error();
    if (!first) first = std::move(error);
  }
  return first;
}

}  // namespace

GraphState::GraphState(DeviceState& device, Parts parts, std::vector<Need> needs)
    : device_(&device),
      parts_(std::make_shared<Parts>(std::move(parts))),
      needs_(std::move(needs)) {
  needs_.push_back({this, true});
}

GraphState::~GraphState() {
  release_after(*this, device_->is_cuda() ? Disturbs::captures : Disturbs::nothing,
                [parts = std::move(parts_)] {});
}

Recording& GraphState::expose() const {
  if (parts_->checks && device_->is_cuda()) device_->watches().add_standing(parts_->checks);
  return *parts_->recording;
}

void GraphState::launch(StreamState& stream, StreamState& owner) {
  const Parts& parts = *parts_;
  std::exception_ptr error;
  std::uint64_t ticket = 0;
  std::uint64_t replay = 0;
  const bool is_queued = stream.submit_unless_capturing(needs_, [&](Queue& queue, Capture*) {
    ticket = stream.ticket();
    if (parts.timers) replay = parts.timers->count_replay();
    if (parts.checks && device_->is_cuda())
      device_->watches().add_replay(parts.checks, stream, owner);
    queue.replay(*parts.recording);
    if (parts.checks && !device_->is_cuda()) error = first_error_in(*parts.checks);
  });
  if (!is_queued) {
    fail<UnsupportedError>(
        "a graph's replay cannot be captured; capture the work that made it instead");
  }
  if (parts.timers) parts.timers->report_after({stream.shared_from_this(), ticket}, replay);
  if (error) std::rethrow_exception(error);
}

}  // namespace kjit::detail
