#include "runtime/stream/graph_state.hpp"

#include "runtime/stream/capture.hpp"
#include "runtime/stream/profiler.hpp"
#include "runtime/stream/registry.hpp"
#include "runtime/stream/release.hpp"

namespace kjit::detail {
namespace {

/// Empties all the records.
std::exception_ptr first_error_in(const CapturedWork& work) {
  std::exception_ptr first;
  for (const auto& watch : work.checks) {
    for (const Check& check : watch->checks) {
      std::exception_ptr error = check.take_error();
      if (!first) first = std::move(error);
    }
  }
  return first;
}

const std::shared_ptr<const WorkLabel>& replay_label() {
  static const auto* const label = new std::shared_ptr(
      std::make_shared<const WorkLabel>(WorkLabel{.name = "graph replay", .is_graph = true}));
  return *label;
}

}  // namespace

std::shared_ptr<CapturedWork> hold_work(CapturedWork work, const DeviceState& device,
                                        std::shared_ptr<Resource> replays) {
  const Disturbs disturbs = device.is_cuda() ? Disturbs::captures : Disturbs::nothing;
  return {new CapturedWork(std::move(work)),
          [disturbs, turn = std::move(replays)](const CapturedWork* dropped) {
            release_after(*turn, disturbs, [dropped] { delete dropped; });
          }};
}

GraphState::GraphState(const Stream& origin, CapturedWork work)
    : device_(&state_of(origin).device()), origin_(Access::pointer(origin)) {
  update(std::move(work));
}

Stream GraphState::stream_for_update() const {
  std::shared_ptr<StreamState> origin = origin_.lock();
  return origin ? Access::make<Stream>(std::move(origin)) : this_stream(*device_);
}

void GraphState::update(CapturedWork work) {
  work.needs.push_back({replays_.get(), true});
  std::shared_ptr<CapturedWork> other = hold_work(std::move(work), *device_, replays_);
  const std::lock_guard lock(mutex_);
  other->executable =
      device_->backend().instantiate(other->pieces, work_ ? work_->executable.get() : nullptr);
  work_.swap(other);
  stand_ins_ruled_out_ = work_->stand_ins_before;
  if (is_exposed_) watch_for_good();
}

void GraphState::watch_for_good() {
  if (!device_->is_cuda()) return;
  for (const auto& watch : work_->checks) device_->watches().add_standing(watch);
}

Executable& GraphState::expose() {
  const std::lock_guard lock(mutex_);
  is_exposed_ = true;
  watch_for_good();
  return *work_->executable;
}

void GraphState::launch(StreamState& stream, StreamState& owner) {
  const std::uint64_t count = stand_in_count();
  if (count == stand_ins_ruled_out_.load(std::memory_order_relaxed)) [[likely]]
    return replay(stream, owner);
  std::unique_lock lock(mutex_);
  const auto stand_ins = stand_ins_among(work_->needs, work_->stand_ins_before);
  if (stand_ins.empty()) stand_ins_ruled_out_ = count;
  lock.unlock();
  for (const auto& [old, refresh] : stand_ins) refresh(old, stream, true);
  replay(stream, owner);
  for (const auto& [old, refresh] : stand_ins) refresh(old, stream, false);
}

void GraphState::replay(StreamState& stream, StreamState& owner) {
  std::exception_ptr error;
  std::uint64_t ticket = 0;
  std::vector<std::pair<std::shared_ptr<ReplayTimers>, std::uint64_t>> timed;
  const auto enqueue = [&](Queue& queue, Capture*) {
    ticket = stream.ticket();
    for (const auto& timers : work_->timers) timed.emplace_back(timers, timers->count_replay());
    if (device_->is_cuda()) {
      for (const auto& watch : work_->checks) device_->watches().add_replay(watch, stream, owner);
    }
    enqueue_timed(replay_label(), stream, nullptr, [&] { queue.replay(*work_->executable); });
    if (!device_->is_cuda()) error = first_error_in(*work_);
  };
  for (;;) {
    std::shared_ptr<CapturedWork> work;
    if (const LongLock lock(mutex_); !stream.submit_unless_capturing(work_->needs, enqueue))
      work = work_;
    if (!work) break;
    // Null if another thread has ended it meanwhile.
    if (const std::shared_ptr<Capture> capture = stream.capture())
      return capture->add_replay(stream, work);
  }
  for (const auto& [timers, number] : timed)
    timers->report_after({stream.shared_from_this(), ticket}, number);
  if (error) std::rethrow_exception(error);
}

}  // namespace kjit::detail
