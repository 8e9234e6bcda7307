#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "support/mutex.hpp"

namespace kjit {

/// Lets many threads use something at once, and one change it while none does. Going in takes no
/// lock, and a thread that is in may go in again. A forked child does not wait for the parent's
/// threads.
class Gate {
  /// The low half counts threads, and the high half is the NoFork generation that they belong to.
  struct alignas(64) Count {
    std::atomic<std::uint64_t> word = 0;
  };

 public:
  class Inside {
   public:
    [[gnu::always_inline]] explicit Inside(Gate& gate)
        : count_(&gate.counts_[place()]), outer_(std::exchange(innermost_, &gate)) {
      const bool is_counted = count_->word++ >> 32 == NoFork::process_.generation;
      if (!is_counted || (gate.is_closed_ && outer_ != &gate)) [[unlikely]]
        gate.enter_slowly(*count_, is_counted);
    }
    Inside(const Inside&) = delete;
    Inside& operator=(const Inside&) = delete;
    [[gnu::always_inline]] ~Inside() {
      innermost_ = outer_;
      count_->word.fetch_sub(1, std::memory_order_release);
    }

   private:
    Count* count_;
    const Gate* outer_;
  };

  /// Waits for all who are inside to leave, and keeps others out.
  class Closed {
   public:
    explicit Closed(Gate& gate);
    Closed(const Closed&) = delete;
    Closed& operator=(const Closed&) = delete;
    ~Closed() {
      innermost_ = outer_;
      gate_->is_closed_ = false;
    }

   private:
    Gate* gate_;
    std::lock_guard<Mutex> lock_;
    const Gate* outer_;
  };

 private:
  static constexpr std::size_t count_count = 8;

  /// Threads take the counts in turn, so that few share a cache line.
  [[gnu::always_inline]] static std::size_t place() {
    if (number_ == 0) [[unlikely]]
      number_ = ++threads_;
    return number_ % count_count;
  }
  /// Forgets the threads of the process that this one was forked from. Needs `closing_`.
  static void renew(Count& count);
  void enter_slowly(Count& count, bool is_counted);

  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local unsigned number_ = 0;
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local const Gate* innermost_ =
      nullptr;
  static constinit inline std::atomic<unsigned> threads_ = 0;

  std::array<Count, count_count> counts_;
  std::atomic<bool> is_closed_ = false;
  Mutex closing_;
};

}  // namespace kjit
