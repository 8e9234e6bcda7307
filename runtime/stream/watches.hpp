#pragma once

// From a failed check to the wait that throws it. Work that can fail has a Check, which is watched
// until the work has ended. What the record then holds becomes a failure, with the stream, the
// thread and the arrays that it belongs to.

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/stream/check.hpp"

namespace kjit::detail {

class Capture;

/// The checks of one piece of work, or of a graph. The lock of its device's Watches guards it.
struct Watch {
  std::vector<Check> checks;
  Origin origin;

  bool is_open = false;
  /// Whether others may run the work unseen, so that it is watched for as long as it exists.
  bool is_standing = false;
  /// Its last run that kjit queued.
  Use last_run;
  /// A graph's replays share its records. When the next is someone else's, a step in the stream
  /// takes the failures so far, and makes the first of these the origin.
  std::deque<Origin> next_origins;
  std::function<void()> hand_over;
};

/// A device's watched work, and its failures. The lock is never held over a driver call, as a
/// driver callback takes it.
class Watches {
 public:
  explicit Watches(DeviceState& device) : device_(&device) {}

  /// For work that has just been queued on `stream`, which is still locked.
  void add(Check check, StreamState& stream, Capture* capture);
  /// The same for a replay that is about to be queued, whose failures are `owner`'s.
  void add_replay(const std::shared_ptr<Watch>& watch, StreamState& stream, StreamState& owner);
  void add_standing(const std::shared_ptr<Watch>& watch);

  /// Asks the device which work has ended, so that its records come free.
  void close_finished();

  /// Throws the failure, on any device, that belongs to a wait which has just ended.
  static void throw_failure(const Wait& wait) {
    if (first_.load(std::memory_order_acquire) != nullptr) throw_from_any(wait);
  }

 private:
  /// What was closed; it may hold the last handle to a stream, so it outlives the lock.
  struct Closed {
    std::vector<std::shared_ptr<Watch>> watches;
    std::vector<Use> runs;
  };

  static void throw_from_any(const Wait& wait);
  std::exception_ptr take_failure(const Wait& wait);
  // These need the lock.
  void note_use();
  void open(const std::shared_ptr<Watch>& watch);
  void collect(const Watch& watch, const Wait* only = nullptr);
  void sweep(Closed& closed);

  DeviceState* device_;
  std::atomic<bool> is_empty_ = true;
  Mutex mutex_;
  std::vector<std::shared_ptr<Watch>> open_;
  Failures failures_;

  /// All that have ever been used, linked for readers that take no lock.
  static inline std::atomic<Watches*> first_ = nullptr;
  Watches* next_ = nullptr;
  bool is_linked_ = false;
};

/// For work that this thread queues.
Origin origin_on(const StreamState& stream, std::uint64_t ticket);

}  // namespace kjit::detail
