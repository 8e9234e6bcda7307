#include "runtime/stream/release.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "runtime/stream/stream_state.hpp"
#include "support/log.hpp"
#include "support/process_local.hpp"

namespace kjit::detail {
namespace {

struct Release {
  std::vector<Use> waits_for;
  Disturbs disturbs;
  std::function<void()> action;
};

class Releases {
 public:
  void add(Release release) {
    const std::lock_guard lock(inbox_mutex_);
    inbox_.push_back(std::move(release));
    releases_are_pending = true;
  }

  /// False if a capture is open and the release would disturb it.
  bool try_run(Release& release) {
    std::shared_lock<std::shared_mutex> lock;
    if (release.disturbs == Disturbs::captures) {
      lock = std::shared_lock(no_capture_);
      if (is_capture_open()) return false;
    }
    try {
      std::exchange(release.action, nullptr)();
    } catch (const DeviceError& error) {
      log(LogLevel::debug, "a release failed: {}",
          error.what());  // Usual after a fault, or at exit.
    } catch (const std::exception& error) {
      log(LogLevel::warning, "a deleter threw: {}", error.what());
    } catch (...) {
      log(LogLevel::warning, "a deleter threw");
    }
    return true;
  }

  void run_due() {
    if (!releases_are_pending.load(std::memory_order_relaxed)) return;
    for (Release& release : take_due()) {
      if (!try_run(release)) add(std::move(release));
    }
  }

  std::vector<Use> awaited() {
    std::vector<Use> uses;
    const std::lock_guard lock(mutex_);
    empty_inbox();
    for (const Release& release : pending_)
      uses.insert(uses.end(), release.waits_for.begin(), release.waits_for.end());
    return uses;
  }

  void hold_back() {
    const std::unique_lock lock(no_capture_);
    ++captures_;
  }

  void resume() { --captures_; }

  void hold_back_while(std::function<bool()> is_open) {
    const std::lock_guard lock(foreign_mutex_);
    foreign_captures_.push_back(std::move(is_open));
  }

 private:
  /// Needs `mutex_`.
  void empty_inbox() {
    const std::lock_guard lock(inbox_mutex_);
    pending_.splice(pending_.end(), inbox_);
  }

  bool is_capture_open() {
    const std::lock_guard lock(foreign_mutex_);
    foreign_captures_.remove_if([](const auto& is_open) { return !is_open(); });
    return captures_ > 0 || !foreign_captures_.empty();
  }

  /// Asks each stream only until it says no: the releases after that one are newer.
  std::list<Release> take_due() {
    std::list<Release> due;
    std::set<const StreamState*> busy;
    const bool holds_back = is_capture_open();
    const auto has_ended = [&](const Use& use) {
      if (use.stream->has_completed(use.ticket)) return true;
      if (!busy.contains(use.stream.get()) && use.stream->poll(use.ticket)) return true;
      busy.insert(use.stream.get());
      return false;
    };
    const std::lock_guard lock(mutex_);
    empty_inbox();
    for (auto each = pending_.begin(); each != pending_.end();) {
      const auto release = each++;
      const bool is_held_back = release->disturbs == Disturbs::captures && holds_back;
      if (!is_held_back && std::ranges::all_of(release->waits_for, has_ended))
        due.splice(due.end(), pending_, release);
    }
    const std::lock_guard inbox_lock(inbox_mutex_);
    releases_are_pending = !pending_.empty() || !inbox_.empty();
    return due;
  }

  std::mutex mutex_;
  std::list<Release> pending_;
  /// Apart, because a driver callback may add a release, and `mutex_` is held over driver calls.
  std::mutex inbox_mutex_;
  std::list<Release> inbox_;
  std::shared_mutex no_capture_;
  std::atomic<int> captures_ = 0;
  std::mutex foreign_mutex_;
  std::list<std::function<bool()>> foreign_captures_;
};

Releases& releases() { return ProcessLocal<Releases>::get(); }

}  // namespace

void release_after(Resource& resource, Disturbs disturbs, std::function<void()> action) noexcept {
  Release release{resource.conflicts(true), disturbs, std::move(action)};
  const bool is_due = std::ranges::all_of(
      release.waits_for, [](const Use& use) { return use.stream->poll(use.ticket); });
  if (!is_due || !releases().try_run(release)) releases().add(std::move(release));
}

void release_later(std::shared_ptr<const void> object) noexcept {
  releases().add({{}, Disturbs::nothing, [held = std::move(object)] {}});
}

void run_due_releases() noexcept { releases().run_due(); }

void drain_releases() noexcept {
  for (const Use& use : releases().awaited()) {
    try {
      use.stream->wait_on_host(use.ticket);
    } catch (const Error& error) {
      log(LogLevel::debug, "a release must wait: {}", error.what());
    }
  }
  run_due_releases();
}

void hold_back_releases() { releases().hold_back(); }

void hold_back_releases_while(std::function<bool()> is_open) {
  releases().hold_back_while(std::move(is_open));
}

void resume_releases() noexcept {
  releases().resume();
  run_due_releases();
}

}  // namespace kjit::detail
