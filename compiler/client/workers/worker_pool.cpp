#include "compiler/client/workers/worker_pool.hpp"

#include <algorithm>
#include <chrono>
#include <list>

#include "compiler/client/workers/worker.hpp"
#include "support/log.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds idle_limit(20);
constexpr std::uint64_t most_kept_bytes = std::uint64_t{1} << 30;

/// What a worker has precompiled. It only guides the choice of a worker, which checks for itself.
struct Precompiled {
  Digest settings;
  std::vector<std::string> lines;

  static Digest settings_of(const Request& request) {
    const Job& job = request.job;
    return hash_fields(job.kind, job.target, job.source.flags, job.source.defines,
                       job.source.undefines, request.roots);
  }

  /// How many of the request's lines it would save.
  std::size_t use_to(const Request& request) const {
    const auto is_there = [&](const std::string& line) {
      return request.job.source.text.find(line) != std::string::npos;
    };
    const bool fits =
        !lines.empty() && settings == settings_of(request) && std::ranges::all_of(lines, is_there);
    return fits ? lines.size() : 0;
  }

  bool operator==(const Precompiled&) const = default;
};

class WorkerPool {
 public:
  Response run(const WorkerFile& file, const Request& request, const CompileLimits& limits) {
    const auto slot = acquire(file, request, limits);
    try {
      Response response = run_or_retry(*slot, file, request, limits);
      slot->kept_bytes = slot->worker->memory();
      const bool reusable = is_lean(*slot, limits);
      if (!reusable || !start_precompiling(slot, request, response, limits))
        release(slot, reusable);
      return response;
    } catch (...) {
      release(slot, false);
      throw;
    }
  }

 private:
  enum class State : std::uint8_t { idle, busy, precompiling };

  /// Unless it is idle, all but its state belongs to one thread. So workers start and end outside
  /// the lock.
  struct Slot {
    std::optional<Worker> worker;
    State state = State::busy;
    Clock::time_point idle_since;
    Precompiled precompiled;
    /// The memory that it held after its last job.
    std::uint64_t kept_bytes = 0;
  };
  using Place = std::list<Slot>::iterator;

  /// Compilers leak, and what one job leaves must not count against the next, whose limit
  /// may be lower.
  static bool is_lean(const Slot& slot, const CompileLimits& limits) {
    return slot.kept_bytes < std::min(limits.memory_bytes / 4, most_kept_bytes);
  }

  /// A worker may be killed for the machine's sake, or for what its earlier jobs used of
  /// RLIMIT_CPU. So a job fails only if it ends a second worker, which is new.
  static Response run_or_retry(Slot& slot, const WorkerFile& file, const Request& request,
                               const CompileLimits& limits) {
    try {
      if (!slot.worker) slot.worker.emplace(file);
      return slot.worker->run(request, limits);
    } catch (const WorkerDied& error) {
      log(LogLevel::info, "{}; trying again", error.what());
    }
    slot.precompiled = {};
    return slot.worker.emplace(file).run(request, limits);
  }

  Place acquire(const WorkerFile& file, const Request& request, const CompileLimits& limits) {
    const unsigned limit = worker_count();
    std::unique_lock lock(mutex_);
    freed_.wait(lock,
                [&] { return std::ranges::count(slots_, State::busy, &Slot::state) < limit; });
    const Inheritance now;
    slots_.remove_if([&](const Slot& slot) {
      return slot.state == State::idle &&
             (slot.worker->file().path != file.path || slot.worker->file().id != file.id ||
              slot.worker->inheritance() != now || !slot.worker->is_alive() ||
              !is_lean(slot, limits));
    });
    // A precompiled header that is of no use here is kept for the job that it fits.
    const auto merit = [&](const Slot& slot) {
      if (slot.state != State::idle) return std::pair(std::size_t{0}, false);
      return std::pair(1 + slot.precompiled.use_to(request), slot.precompiled.lines.empty());
    };
    const auto best = std::ranges::max_element(slots_, {}, merit);
    if (best == slots_.end() || best->state != State::idle) return slots_.emplace(slots_.end());
    best->state = State::busy;
    return best;
  }

  /// One worker at a time does so, and does not count against the limit, so no job waits for it.
  bool start_precompiling(Place slot, const Request& request, const Response& response,
                          const CompileLimits& limits) {
    if (response.preamble.empty()) return false;
    const Precompiled offered{Precompiled::settings_of(request), response.preamble};
    const std::lock_guard lock(mutex_);
    if (std::ranges::any_of(slots_, [&](const Slot& other) {
          return other.state == State::precompiling ||
                 (other.state == State::idle && other.precompiled == offered);
        }))
      return false;
    if (!start_background_thread(
            [this, slot, again = request, limits]() mutable { precompile(slot, again, limits); }))
      return false;
    slot->state = State::precompiling;
    freed_.notify_all();
    return true;
  }

  void precompile(Place slot, Request& request, const CompileLimits& limits) {
    request.precompiles = true;
    bool is_made = false;
    bool reusable = false;
    try {
      const Response response = slot->worker->run(request, limits);
      if (response.failure) log(LogLevel::debug, "{}", response.failure->text());
      slot->precompiled = {Precompiled::settings_of(request), response.preamble};
      slot->kept_bytes = slot->worker->memory();
      reusable = is_lean(*slot, limits);
      is_made = reusable && !slot->precompiled.lines.empty();
    } catch (const std::exception& error) {
      log(LogLevel::debug, "{}", error.what());
    }
    release(slot, reusable);
    log(LogLevel::debug, "{} the opening includes of {}",
        is_made ? "precompiled" : "could not precompile", request.job.source.name);
  }

  void release(Place slot, bool reusable) {
    if (!reusable) slot->worker.reset();
    const std::lock_guard lock(mutex_);
    slot->state = State::idle;
    slot->idle_since = Clock::now();
    if (!reusable) slots_.erase(slot);
    freed_.notify_all();
    if (!retiring_) retiring_ = start_background_thread([this] { retire_idle_workers(); });
  }

  /// The library ends idle workers, rather than they themselves, so that none lingers as a zombie.
  void retire_idle_workers() {
    for (;;) {
      std::this_thread::sleep_for(idle_limit / 4);
      const std::lock_guard lock(mutex_);
      const Inheritance now;
      slots_.remove_if([&](const Slot& slot) {
        return slot.state == State::idle &&
               (Clock::now() - slot.idle_since >= idle_limit || slot.worker->inheritance() != now);
      });
      retiring_ = !slots_.empty();
      if (!retiring_) return;
    }
  }

  Mutex mutex_;
  Condition freed_;
  std::list<Slot> slots_;
  bool retiring_ = false;
};

}  // namespace

Response run_on_worker(const WorkerFile& file, const Request& request,
                       const CompileLimits& limits) {
  return ProcessLocal<WorkerPool>::get().run(file, request, limits);
}

}  // namespace kjit
