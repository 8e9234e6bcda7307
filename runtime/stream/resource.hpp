#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kjit/fwd.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// One piece of work: a stream numbers what it is given.
struct Use {
  std::shared_ptr<StreamState> stream;
  std::uint64_t ticket = 0;
};

/// Memory, a module or a graph: anything that queued work needs. It remembers the streams that use
/// it, so staying on one stream costs no driver call.
class Resource : public std::enable_shared_from_this<Resource> {
 public:
  Resource() = default;
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;
  virtual ~Resource() = default;

  /// Notes that `stream`, which the caller has locked, uses this in `ticket`. But if there is
  /// conflicting work that the stream does not yet follow, notes nothing and returns that work.
  std::optional<Use> claim(StreamState& stream, std::uint64_t ticket, bool writes);

  /// The same for the usual case, that `stream` alone uses this; false in any other.
  bool claim_if_sole(const StreamState& stream, std::uint64_t ticket, bool writes) {
    const std::lock_guard lock(lock_);
    if (sole_.stream.get() != &stream) return false;
    sole_.last_use = ticket;
    if (writes) {
      sole_.last_write = ticket;
      note_write();
    }
    return true;
  }

  /// A *run* is the work that one stream has queued since anything last waited for that stream.
  /// Waiting for any ticket in a run waits for all of it, so a resource needs to be claimed only
  /// once in each. A run's number is even, which leaves the low bit to say that it was written.
  bool is_claimed_in(std::uint64_t run, bool writes) const {
    return (claimed_in_.load(std::memory_order_relaxed) | (writes ? 0U : 1U)) == (run | 1U);
  }
  void note_claim_in(std::uint64_t run, bool writes) {
    claimed_in_.store(run | (writes ? 1U : 0U), std::memory_order_relaxed);
  }

  /// A number that differs once more work that writes this has been queued, or captured.
  std::uint64_t count_writes() {
    claimed_in_.store(0, std::memory_order_relaxed);
    return writes_.load(std::memory_order_relaxed);
  }
  /// Two threads may lose a count between them, but never both.
  void note_write() {
    writes_.store(writes_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  /// For a resource that nothing else has seen yet: makes `stream` its sole user.
  void start_on(std::shared_ptr<StreamState> stream) { sole_.stream = std::move(stream); }

  /// The work, not known to have ended, that a reader or a writer would have to wait for.
  std::vector<Use> conflicts(bool writes);

  /// Whether there may be such work. It never blocks, so an error in any place may ask.
  bool may_be_in_use();

  /// The stream that used this last; null if none has.
  std::shared_ptr<StreamState> last_stream();

 private:
  struct Entry {
    std::shared_ptr<StreamState> stream;
    std::uint64_t last_use = 0;
    std::uint64_t last_write = 0;  // 0 for none.
  };

  void drop_finished(std::vector<Entry>& dropped);

  std::atomic<std::uint64_t> claimed_in_ = 0;
  std::atomic<std::uint64_t> writes_ = 0;
  Mutex lock_;
  /// While just one stream uses this, its entry is here and `entries_` is empty.
  Entry sole_;
  std::vector<Entry> entries_;
};

/// A resource, and what some work does with it.
struct Need {
  Resource* resource;
  bool writes;
};

}  // namespace kjit::detail
