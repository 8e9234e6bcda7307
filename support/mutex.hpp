#pragma once

// The library's only locks. They make `fork` safe, whatever other threads are doing:
//
// - A fork waits until no other thread holds a Mutex, so the child never sees data half changed.
// - A thread inside a `LongWait` does not count, so a fork never waits for a compile or a kernel.
// - In the child, a Mutex that such a thread held is free.

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <utility>

namespace kjit {

/// While one exists, a fork in another thread waits. For the C library's own state, such as the
/// loader's; a Mutex does the same for ours.
class NoFork {
 public:
  NoFork() { enter(); }
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork() { leave(); }

 private:
  friend class Gate;
  friend class LongWait;
  friend class Mutex;

  /// Threads count themselves on separate cache lines, so that locks share nothing.
  struct alignas(64) Count {
    std::atomic<std::uint32_t> threads;
  };
  struct Thread {
    unsigned depth;
    Count* count;
  };
  struct alignas(64) Process {
    /// The forks that are waiting or under way.
    std::atomic<std::uint32_t> forks;
    /// The forks that led to this process.
    std::uint32_t generation;
  };

  [[gnu::always_inline]] static void enter() {
    if (thread_.depth++ == 0) count_in();
  }
  [[gnu::always_inline]] static void leave() {
    if (--thread_.depth == 0) count_out();
  }
  [[gnu::always_inline]] static void count_in() {
    if (thread_.count == nullptr) [[unlikely]]
      choose_count();
    ++thread_.count->threads;
    if (process_.forks != 0) [[unlikely]]
      await_forks();
  }
  [[gnu::always_inline]] static void count_out() {
    thread_.count->threads.fetch_sub(1, std::memory_order_release);
  }
  static void choose_count();
  static void await_forks();
  static void before_fork();
  static void after_fork_in_parent();
  static void after_fork_in_child();

  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local Thread thread_{};
  static constinit inline Process process_{};
  static std::array<Count, 64> counts_;
  static const int registered_;
};

/// Marks a wait of unknown length: for a worker, a file lock, a server, a device, or the program's
/// own code. Others may fork meanwhile. So whatever this thread's locks guard must be fit for use
/// as it stands, as if the thread were never to return. Unlock no outer lock inside it.
class LongWait {
 public:
  LongWait() : depth_(std::exchange(NoFork::thread_.depth, 0)) {
    if (depth_ != 0) NoFork::count_out();
  }
  LongWait(const LongWait&) = delete;
  LongWait& operator=(const LongWait&) = delete;
  ~LongWait() {
    if (depth_ != 0) NoFork::count_in();
    NoFork::thread_.depth = depth_;
  }

 private:
  unsigned depth_;
};

/// As std::mutex, in four bytes that are zero when it is free. Waiting for one is a LongWait.
class Mutex {
 public:
  [[gnu::always_inline]] void lock() {
    NoFork::enter();
    acquire();
  }

  bool try_lock();
  /// Gives up on a holder that takes longer than any short call does.
  bool try_lock_briefly();

  [[gnu::always_inline]] void unlock() {
    release();
    NoFork::leave();
  }

 private:
  friend class LongLock;

  [[gnu::always_inline]] void acquire() {
    std::uint32_t free = 0;
    if (!word_.compare_exchange_strong(free, held(), std::memory_order_acquire)) [[unlikely]]
      lock_slowly();
  }
  [[gnu::always_inline]] void release() {
    if (word_.exchange(0, std::memory_order_release) != held()) [[unlikely]]
      wake_one();
  }

  /// The low bit is added while threads wait. Any other value is a vanished thread's.
  static std::uint32_t held() { return (NoFork::process_.generation + 1) * 2; }
  void lock_slowly();
  void wake_one();

  std::atomic<std::uint32_t> word_ = 0;
};

/// Holds a Mutex without holding up a fork, as if all under it were a LongWait.
class LongLock {
 public:
  [[gnu::always_inline]] explicit LongLock(Mutex& mutex) : mutex_(&mutex) { mutex.acquire(); }
  LongLock(const LongLock&) = delete;
  LongLock& operator=(const LongLock&) = delete;
  [[gnu::always_inline]] ~LongLock() { mutex_->release(); }

 private:
  Mutex* mutex_;
};

/// As std::condition_variable. It keeps no list of waiters, so a child may go on using it.
class Condition {
 public:
  using Time = std::chrono::steady_clock::time_point;

  template <class Test>
  void wait(std::unique_lock<Mutex>& lock, Test is_met) {
    wait_until(lock, Time::max(), is_met);
  }

  /// False if the time ran out.
  template <class Test>
  bool wait_until(std::unique_lock<Mutex>& lock, Time deadline, Test is_met) {
    while (!is_met()) {
      if (std::chrono::steady_clock::now() >= deadline) return false;
      sleep(lock, deadline);
    }
    return true;
  }

  void notify_all();

 private:
  void sleep(std::unique_lock<Mutex>& lock, Time deadline);

  std::atomic<std::uint32_t> changes_ = 0;
};

}  // namespace kjit
