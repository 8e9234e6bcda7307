#include "runtime/stream/stream_state.hpp"

#include <algorithm>

#include "runtime/stream/capture.hpp"
#include "runtime/stream/release.hpp"

namespace kjit::detail {
namespace {

[[noreturn]] void refuse_in_capture(const char* action) {
  fail<UnsupportedError>(
      "{} is not possible during a capture, whose work has not run; do it before the capture or "
      "after a replay",
      action);
}

}  // namespace

StreamState::StreamState(DeviceState& device, std::unique_ptr<Queue> queue, bool is_foreign)
    : device_(&device),
      queue_(std::move(queue)),
      is_cuda_(device.is_cuda()),
      is_foreign_(is_foreign),
      is_per_thread_(queue_->is_per_thread()),
      exposed_(is_foreign) {}

std::unique_lock<Mutex> StreamState::lock_on(Terms terms) {
  if (terms != Terms::unless_delayed) return std::unique_lock(mutex_);
  return mutex_.try_lock_briefly() ? std::unique_lock(mutex_, std::adopt_lock)
                                   : std::unique_lock<Mutex>();
}

void StreamState::catch_up(bool is_capturing) {
  if (!is_per_thread_ || thread_ == thread_number()) return;
  if (capture_) {
    fail<UnsupportedError>(
        "another thread is capturing on this cudaStreamPerThread, which is a different stream in "
        "each thread; capture on a kjit::Stream to share the capture");
  }
  queue_->admit_thread();
  if (fence_) is_capturing ? fence_->wait() : queue_->wait(*fence_);
  thread_ = thread_number();
}

void StreamState::queue_wait(Marker& marker) {
  catch_up(false);
  queue_->wait(marker);
  if (!is_per_thread_) return;
  ++submitted_;  // Other threads must see the wait too, and they see only tickets.
  record_fence();
}

bool StreamState::try_submit(std::span<const Need> needs, Enqueue enqueue, Terms terms) {
  for (;;) {
    std::shared_ptr<Capture> capture;  // Outlives the lock: it may hold the last handle to memory.
    std::unique_lock lock = lock_on(terms);
    if (!lock) return false;
    std::optional<Use> conflict;
    if (may_be_capturing()) capture = capture_locked();
    if (capture && terms != Terms::any) return false;
    catch_up(capture != nullptr);
    if (capture) {
      conflict = capture->unfinished_before_foreign_replay(*this, needs);
      if (!conflict) {
        capture->add(*this, needs);
        enqueue(*queue_, capture.get());
        return true;
      }
      lock.unlock();
      conflict->stream->wait_on_host(conflict->ticket);
      continue;
    }

    // Another thread that meets this ticket must take our lock to wait for it, and so cannot get
    // ahead of the work. A ticket that ends up with no work behind it does no harm.
    const std::uint64_t ticket = ++submitted_;
    for (const Need& need : needs) {
      if (need.resource->claim_if_sole(*this, ticket, need.writes)) continue;
      conflict = need.resource->claim(*this, ticket, need.writes);
      if (conflict) break;
    }
    try {
      const LongWait waiting;  // The CPU runs the work here.
      if (!conflict) enqueue(*queue_, nullptr);
    } catch (...) {
      finish(ticket);
      throw;
    }
    finish(ticket);
    if (!conflict) return true;
    lock.unlock();
    if (!follow(*conflict, terms)) return false;
  }
}

void StreamState::finish(std::uint64_t ticket) {
  if (!device_->is_cuda()) {
    completed_.store(ticket, std::memory_order_release);
  } else if (is_foreign_) {
    record_fence();  // Now, because its owner may destroy the stream before anyone needs to wait.
  }
}

void StreamState::record_fence() {
  if (!fence_ || fence_ == probe_) fence_ = device_->backend().create_marker(false);
  queue_->record(*fence_, false);
  fenced_ = end_run();
}

std::uint64_t StreamState::end_run() {
  run_ = 0;
  return submitted_;
}

void StreamState::fence(std::uint64_t ticket) {
  if (fenced_ >= ticket || has_completed(ticket)) return;
  if (is_foreign_)
    fail<DeviceError>("work on a wrapped stream of {} could not be tracked", device_->id());
  if (exposed_ && queue_->capture_id() != 0) {
    fail<UnsupportedError>(
        "an array has unfinished work on a stream that another library has since begun to capture; "
        "synchronise that stream before the capture");
  }
  record_fence();
}

bool StreamState::follows(const StreamState& other, std::uint64_t ticket) const {
  if (other.has_completed(ticket)) return true;
  const auto known = std::ranges::find(followed_, &other, &Followed::stream);
  return known != followed_.end() && known->ticket >= ticket;
}

bool StreamState::follow(const Use& use, Terms terms) {
  StreamState& other = *use.stream;
  if (!device_->is_cuda() || !other.device_->is_cuda()) {
    other.wait_on_host(use.ticket);
    return true;
  }
  std::unique_lock theirs = other.lock_on(terms);
  if (!theirs) return false;
  other.fence(use.ticket);
  if (other.has_completed(use.ticket)) return true;
  const std::uint64_t ticket = other.fenced_;
  const std::shared_ptr<Marker> marker = other.fence_;
  theirs.unlock();

  const std::unique_lock lock = lock_on(terms);
  if (!lock) return false;
  // A capture has begun meanwhile; start over.
  if (capture_ || (exposed_ && queue_->capture_id() != 0)) return true;
  queue_wait(*marker);
  std::erase_if(followed_, [&](const Followed& each) {
    return each.stream == &other || each.owner.expired();
  });
  followed_.push_back({use.stream, &other, ticket});
  return true;
}

void StreamState::mark_completed(std::uint64_t ticket) {
  std::uint64_t seen = completed_.load();
  while (seen < ticket && !completed_.compare_exchange_weak(seen, ticket)) {
  }
}

bool StreamState::poll(std::uint64_t ticket) noexcept try {
  if (has_completed(ticket)) return true;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return false;
  if (probe_) {
    if (!has_completed(probed_) && !probe_->is_reached()) return false;
    mark_completed(probed_);
    probe_ = nullptr;
  }
  fence(ticket);
  if (has_completed(ticket)) return true;
  if (fence_->is_reached()) {
    mark_completed(fenced_);
    return true;
  }
  probe_ = fence_;
  probed_ = fenced_;
  return false;
} catch (const DeviceError&) {
  return true;  // The context has failed or gone, and will run nothing more.
} catch (const std::exception&) {
  return false;
}

void StreamState::wait_on_host(std::uint64_t ticket) {
  std::unique_lock lock(mutex_);
  fence(ticket);
  if (has_completed(ticket)) return;
  const std::uint64_t reached = fenced_;
  const std::shared_ptr<Marker> marker = fence_;
  lock.unlock();
  marker->wait();
  mark_completed(reached);
}

Point StreamState::mark(const std::shared_ptr<Marker>& marker) {
  Point point;
  const std::lock_guard lock(mutex_);
  point.capture = capture_locked();
  catch_up(point.capture != nullptr);
  point.use = {shared_from_this(), point.capture ? 0 : end_run()};
  if (marker && point.capture) queue_->record(*marker, true);
  point.marker = marker && !point.capture ? marker : device_->backend().create_marker(false);
  queue_->record(*point.marker, false);
  return point;
}

void StreamState::wait(const Point& point) {
  const bool same_kind = device_->is_cuda() == point.use.stream->device_->is_cuda();
  std::shared_ptr<Capture> own;
  std::unique_lock lock(mutex_);
  own = capture_locked();
  if (point.capture) {
    if (!same_kind || (own && own != point.capture)) {
      fail<UnsupportedError>("a stream cannot wait for a capture {}",
                             same_kind ? "while it is in another" : "on another kind of device");
    }
    catch_up(own != nullptr);
    if (!own) fence(submitted_);
    queue_->wait(*point.marker);
    if (!own) point.capture->admit(*this);
  } else if (same_kind && !own) {
    queue_wait(*point.marker);
  } else {
    lock.unlock();  // A graph cannot depend on work outside it, so that work must end first.
    point.marker->wait();
  }
}

std::uint64_t StreamState::tail(const char* action) {
  const std::lock_guard lock(mutex_);
  if (capture_ || (exposed_ && !is_foreign_ && queue_->capture_id() != 0))
    refuse_in_capture(action);
  return end_run();
}

std::uint64_t StreamState::drain() {
  constexpr const char* action = "waiting for a stream";
  if (is_foreign_ && queue_->capture_id() != 0) refuse_in_capture(action);
  const std::uint64_t ticket = tail(action);
  if (is_per_thread_) wait_on_host(ticket);
  queue_->synchronize();
  mark_completed(ticket);
  return ticket;
}

void StreamState::end_wait(std::uint64_t ticket) {
  mark_completed(ticket);
  device_->tidy();
  Watches::throw_failure(Wait::for_stream(*this, ticket));
}

bool StreamState::is_idle() {
  constexpr const char* action = "querying a stream";
  if (is_foreign_ && queue_->capture_id() != 0) refuse_in_capture(action);
  const std::uint64_t ticket = tail(action);
  if ((is_per_thread_ && !poll(ticket)) || !queue_->is_idle()) return false;
  mark_completed(ticket);
  return true;
}

bool StreamState::seems_idle() noexcept try {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || capture_) return false;
  if (!is_foreign_) return (!exposed_ || queue_->capture_id() == 0) && queue_->is_idle();
  const std::uint64_t ticket = submitted_;  // Its owner may have destroyed the stream itself.
  lock.unlock();
  return poll(ticket);
} catch (const DeviceError&) {
  return true;  // The context has failed or gone, and will run nothing more.
}

void StreamState::expose() {
  if (exposed_) return;
  const std::lock_guard lock(mutex_);
  if (capture_) capture_->register_id(*this);
  exposed_ = true;
}

std::shared_ptr<Capture> StreamState::capture_locked() {
  if (capture_ || !exposed_.load(std::memory_order_relaxed)) return capture_;
  const std::uint64_t id = queue_->capture_id();
  return id != 0 ? Capture::discover(*this, id) : nullptr;
}

void StreamState::set_capture(std::shared_ptr<Capture> capture) {
  capture_ = std::move(capture);
  in_own_capture_ = capture_ != nullptr;
  if (capture_) captured_run_ = 2 * ++runs;
}

void wait_on_host(Resource& resource, bool writes) {
  for (const Use& use : resource.conflicts(writes)) use.stream->wait_on_host(use.ticket);
}

}  // namespace kjit::detail
