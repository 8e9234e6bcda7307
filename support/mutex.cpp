#include "support/mutex.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <thread>

namespace kjit {
namespace {

using Word = std::atomic<std::uint32_t>;

// Not std::atomic's own waits, which cannot time out, and share a table with the program's.
void futex(Word* word, int operation, std::uint32_t value, const timespec* deadline = nullptr) {
  const int before = errno;  // A lock may come between a failed call and its report.
  ::syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, deadline, nullptr,
            FUTEX_BITSET_MATCH_ANY);
  errno = before;
}

}  // namespace

constinit std::array<NoFork::Count, 64> NoFork::counts_{};

// At load, since a handler that is added while a fork is under way misses that fork.
const int NoFork::registered_ =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

void NoFork::choose_count() {
  static std::atomic<std::size_t> next = 0;
  thread_.count = &counts_.at(next++ % counts_.size());
}

void NoFork::await_forks() {
  while (const std::uint32_t forks = process_.forks) {
    count_out();
    futex(&process_.forks, FUTEX_WAIT, forks);
    ++thread_.count->threads;
  }
}

void NoFork::before_fork() {
  if (thread_.depth != 0) count_out();
  ++process_.forks;
  for (const Count& count : counts_) {
    while (count.threads != 0) std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

void NoFork::after_fork_in_parent() {
  --process_.forks;
  futex(&process_.forks, FUTEX_WAKE, INT_MAX);
  if (thread_.depth != 0) count_in();
}

void NoFork::after_fork_in_child() {
  ++process_.generation;
  process_.forks = 0;
  for (Count& count : counts_) count.threads = 0;
  if (thread_.depth != 0) count_in();
}

bool Mutex::try_lock() {
  NoFork::enter();
  std::uint32_t seen = word_.load(std::memory_order_relaxed);
  if ((seen & ~1U) != held() &&
      word_.compare_exchange_strong(seen, held(), std::memory_order_acquire))
    return true;
  NoFork::leave();
  return false;
}

bool Mutex::try_lock_briefly() {
  if (try_lock()) return true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (std::chrono::steady_clock::now() < deadline) {
    if (try_lock()) return true;
  }
  return false;
}

void Mutex::lock_slowly() {
  while ((word_.exchange(held() | 1U, std::memory_order_acquire) & ~1U) == held()) {
    const LongWait waiting;
    futex(&word_, FUTEX_WAIT, held() | 1U);
  }
}

void Mutex::wake_one() { futex(&word_, FUTEX_WAKE, 1); }

void Condition::notify_all() {
  ++changes_;
  futex(&changes_, FUTEX_WAKE, INT_MAX);
}

void Condition::sleep(std::unique_lock<Mutex>& lock, Time deadline) {
  using std::chrono::seconds;
  const std::chrono::nanoseconds time = deadline.time_since_epoch();
  const timespec until{time / seconds(1), (time % seconds(1)).count()};
  const std::uint32_t seen = changes_;
  lock.unlock();
  {
    const LongWait waiting;
    futex(&changes_, FUTEX_WAIT_BITSET, seen, &until);
  }
  lock.lock();
}

}  // namespace kjit
