#include "runtime/backend/cpu/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>

#include "support/cores.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"
#include "support/settings.hpp"
#include "support/threads.hpp"

namespace kjit::detail {
namespace {

struct Job {
  std::int64_t count;
  std::int64_t part;
  FunctionRef<void(std::int64_t, std::int64_t)> work;
  std::atomic<std::int64_t> next = 0;

  void help() {
    const std::int64_t parts = ((count - 1) / part) + 1;
    for (std::int64_t i = 0; (i = next.fetch_add(1, std::memory_order_relaxed)) < parts;) {
      work(i * part, (i * part) + std::min(part, count - (i * part)));
    }
  }
};

/// Waking a sleeper takes tens of microseconds, and launches come in bursts, so a waiter spins
/// first.
class Signal {
 public:
  template <class Condition>
  void await(Condition is_met) {
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
    while (!is_met()) {
      if (std::chrono::steady_clock::now() < give_up) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      changed_.wait(lock, is_met);
      --sleepers_;
      return;
    }
  }

  void notify() {
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

 private:
  Mutex mutex_;
  Condition changed_;
  std::atomic<int> sleepers_ = 0;
};

/// Nothing holds a Mutex while work runs, so a fork does not wait for it. The child gets a new
/// pool.
class ThreadPool {
 public:
  void run(std::int64_t count, std::int64_t grain,
           FunctionRef<void(std::int64_t, std::int64_t)> work) {
    const std::int64_t threads = pool_threads();
    if (threads == 1 || is_in_use_.exchange(true)) return work(0, count);
    wanted_helpers_ = threads - 1;
    while (helpers_ < threads - 1 && start_background_thread([this] { serve(); })) ++helpers_;

    // Several parts a thread, so that one slow core does not hold up the rest.
    std::int64_t part = std::max(grain, (count / (threads * 8)) + 1);
    if (part > 256) part = (part + 63) / 64 * 64;  // Whole vectors and cache lines.
    Job job{count, part, work};
    job_ = &job;
    ++generation_;
    posted_.notify();
    job.help();
    job_ = nullptr;
    finished_.await([&] { return helping_ == 0; });
    is_in_use_ = false;
  }

 private:
  void serve() {
    for (std::uint64_t seen = 0;;) {
      posted_.await([&] { return generation_ != seen; });
      seen = generation_;
      if (leave_if_surplus()) return;
      ++helping_;  // Before looking, so that the job cannot end while we hold it.
      if (Job* job = job_) job->help();
      if (--helping_ == 0) finished_.notify();
    }
  }

  bool leave_if_surplus() {
    for (std::int64_t helpers = helpers_; helpers > wanted_helpers_;) {
      if (helpers_.compare_exchange_weak(helpers, helpers - 1)) return true;
    }
    return false;
  }

  std::atomic<bool> is_in_use_ = false;
  std::atomic<std::int64_t> helpers_ = 0;
  std::atomic<std::int64_t> wanted_helpers_ = 0;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<std::uint64_t> generation_ = 0;
  std::atomic<int> helping_ = 0;
  Signal posted_;
  Signal finished_;
};

}  // namespace

std::int64_t pool_threads() {
  const unsigned count = settings::cpu_threads.get();
  return count != 0 ? count : available_cores();
}

void parallel_for(std::int64_t count, std::int64_t grain,
                  FunctionRef<void(std::int64_t, std::int64_t)> work) {
  if (count <= grain) return work(0, count);
  ProcessLocal<ThreadPool>::get().run(count, grain, work);
}

}  // namespace kjit::detail
