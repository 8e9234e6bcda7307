#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "runtime/stream/device_state.hpp"
#include "runtime/stream/resource.hpp"
#include "support/function_ref.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

class Capture;

/// The end of what a stream held at some moment.
struct Point {
  std::shared_ptr<Marker> marker;
  Use use;
  /// The capture that the stream was in, which then owns `marker`'s meaning.
  std::shared_ptr<Capture> capture;
};

/// One stream. No member holds two streams' locks at once, but for ending a capture.
class StreamState : public std::enable_shared_from_this<StreamState> {
 public:
  StreamState(DeviceState& device, std::unique_ptr<Queue> queue, bool is_foreign);

  DeviceState& device() const { return *device_; }
  /// For questions only; work goes through `submit`.
  Queue& queue() const { return *queue_; }
  bool is_foreign() const { return is_foreign_; }

  /// The one way in which work enters a stream. It makes the stream wait for conflicting work on
  /// other streams, and keeps `needs` alive until the work has run, or as long as a graph holds it.
  /// `enqueue` gets the queue, and the capture that it is in, if any.
  template <class Work>
  void submit(std::span<const Need> needs, const Work& enqueue) {
    if (!submit_if_plain(needs, enqueue, Terms::any)) try_submit(needs, enqueue, Terms::any);
  }

  /// The same, but does nothing and returns false if the stream is capturing.
  template <class Work>
  bool submit_unless_capturing(std::span<const Need> needs, const Work& enqueue) {
    return submit_if_plain(needs, enqueue, Terms::unless_capturing) ||
           try_submit(needs, enqueue, Terms::unless_capturing);
  }

  /// The same, also if it would have to wait for a thread that is waiting for the device.
  template <class Work>
  bool submit_unless_delayed(std::span<const Need> needs, const Work& enqueue) {
    return try_submit(needs, enqueue, Terms::unless_delayed);
  }

  /// Inside `enqueue`, outside a capture: the work's ticket.
  std::uint64_t ticket() const { return submitted_; }

  /// Records `marker`, or a new one. In a capture each replay records `marker`, and the Point gets
  /// another, for forking.
  Point mark(const std::shared_ptr<Marker>& marker = nullptr);
  void wait(const Point& point);

  /// Waits for the queued work, and returns the last ticket. It throws none of that work's errors.
  std::uint64_t drain();
  /// What a program's wait does once the work up to `ticket` has run: releases, and errors.
  void end_wait(std::uint64_t ticket);
  bool is_idle();
  /// The same, but it neither throws nor blocks, and is false in doubt.
  bool seems_idle() noexcept;
  /// Whether it is known to be idle without asking the device.
  bool has_run_everything() {
    const std::lock_guard lock(mutex_);
    return !exposed_.load(std::memory_order_relaxed) && has_completed(submitted_);
  }
  /// The last ticket. Throws UnsupportedError, naming `action`, if the stream is known to capture.
  std::uint64_t tail(const char* action);

  bool has_completed(std::uint64_t ticket) const {
    return completed_.load(std::memory_order_acquire) >= ticket;
  }
  void mark_completed(std::uint64_t ticket);
  /// Asks the device, without waiting for it or for another thread.
  bool poll(std::uint64_t ticket) noexcept;
  void wait_on_host(std::uint64_t ticket);
  /// Whether new work here would run after that ticket of `other`. Needs this stream's lock.
  bool follows(const StreamState& other, std::uint64_t ticket) const;

  /// Notes that other code has the native handle, and so may begin a capture behind our back.
  void expose();
  std::shared_ptr<Capture> capture() {
    if (!may_be_capturing()) return nullptr;
    const std::lock_guard lock(mutex_);
    return capture_locked();
  }

 private:
  friend Capture;

  bool may_be_capturing() const {
    return exposed_.load(std::memory_order_relaxed) ||
           in_own_capture_.load(std::memory_order_relaxed);
  }
  using Enqueue = FunctionRef<void(Queue&, Capture*)>;
  enum class Terms : std::uint8_t { any, unless_capturing, unless_delayed };
  bool try_submit(std::span<const Need> needs, Enqueue enqueue, Terms terms);
  /// The result owns no lock if the terms forbid the wait for it.
  std::unique_lock<Mutex> lock_on(Terms terms);

  /// Whether it is in a capture of kjit's, in which it was the last to have all these. Needs the
  /// lock.
  bool capture_has(std::span<const Need> needs) const {
    return capture_ && !is_per_thread_ && std::ranges::all_of(needs, [&](const Need& need) {
             return need.resource->is_claimed_in(captured_run_, need.writes);
           });
  }

  /// The usual case of `try_submit`: a GPU stream that only kjit has, and nothing to wait for.
  /// The driver leaves the instruction cache cold, so every call and branch saved here counts.
  template <class Work>
  [[gnu::always_inline]] bool submit_if_plain(std::span<const Need> needs, const Work& enqueue,
                                              Terms terms) {
    if (!is_cuda_) return false;
    const LongLock lock(mutex_);  // A forked child cannot use this stream.
    if (may_be_capturing()) [[unlikely]] {
      if (terms != Terms::any || !capture_has(needs)) return false;
      enqueue(*queue_, capture_.get());
      return true;
    }
    const std::uint64_t ticket = ++submitted_;
    if (run_ == 0) run_ = 2 * ++runs;
    for (const auto& [resource, writes] : needs) {
      if (resource->is_claimed_in(run_, writes)) continue;
      if (!resource->claim_if_sole(*this, ticket, writes) && resource->claim(*this, ticket, writes))
          [[unlikely]]
        return false;
      resource->note_claim_in(run_, writes);
    }
    enqueue(*queue_, nullptr);
    return true;
  }

  /// False if the terms forbid a wait that it takes.
  bool follow(const Use& use, Terms terms);
  // These need the lock.
  /// For a handle that means another stream in each thread: makes this thread's follow the last.
  void catch_up(bool is_capturing);
  /// Waits for a marker, outside a capture.
  void queue_wait(Marker& marker);
  std::shared_ptr<Capture> capture_locked();
  void fence(std::uint64_t ticket);
  void record_fence();
  /// The last ticket, for one who may go on to wait for it.
  std::uint64_t end_run();
  void finish(std::uint64_t ticket);
  void set_capture(std::shared_ptr<Capture> capture);

  DeviceState* device_;
  std::unique_ptr<Queue> queue_;
  bool is_cuda_;
  bool is_foreign_;
  bool is_per_thread_;
  std::atomic<bool> exposed_;
  std::atomic<bool> in_own_capture_ = false;
  std::atomic<std::uint64_t> completed_ = 0;

  Mutex mutex_;
  std::uint64_t submitted_ = 0;
  /// See Resource::is_claimed_in. 0 between runs.
  std::uint64_t run_ = 0;
  /// A run that stands for its part in the capture.
  std::uint64_t captured_run_ = 0;
  static inline std::atomic<std::uint64_t> runs = 0;
  /// Lies after the ticket `fenced_`, and is never recorded inside a capture.
  std::shared_ptr<Marker> fence_;
  std::uint64_t fenced_ = 0;
  /// A fence that `poll` found unreached, and its ticket. It is not recorded again: on a stream
  /// that is always behind, a fence that kept moving would never be reached.
  std::shared_ptr<Marker> probe_;
  std::uint64_t probed_ = 0;
  /// The thread that used a per-thread stream last.
  std::uint64_t thread_ = 0;
  struct Followed {
    std::weak_ptr<const StreamState> owner;  // Also keeps the address from being reused.
    const StreamState* stream;
    std::uint64_t ticket;
  };
  std::vector<Followed> followed_;
  std::shared_ptr<Capture> capture_;
};

inline StreamState& state_of(const Stream& stream) { return Access::state(stream, "Stream"); }

/// Blocks until the host may read, or write, the resource. It throws none of the work's errors.
void wait_on_host(Resource& resource, bool writes);

}  // namespace kjit::detail
