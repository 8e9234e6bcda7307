#include "runtime/stream/release.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <shared_mutex>

#include "runtime/stream/stream_state.hpp"
#include "support/log.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"

namespace kjit::detail {
namespace {

/// The captures that hold releases back.
class OpenCaptures {
 public:
  void add() {
    const std::unique_lock lock(beginning_);
    ++own_;
  }
  void remove() { --own_; }

  void add_foreign(std::function<bool()> is_open) {
    const std::lock_guard lock(mutex_);
    foreign_.push_back(std::move(is_open));
  }

  bool any() {
    const std::lock_guard lock(mutex_);
    foreign_.remove_if([](const auto& is_open) { return !is_open(); });
    return own_ > 0 || !foreign_.empty();
  }

  /// While the result lives, no capture of kjit's begins.
  std::shared_lock<std::shared_mutex> keep_out() { return std::shared_lock(beginning_); }

 private:
  std::shared_mutex beginning_;
  std::atomic<int> own_ = 0;
  Mutex mutex_;
  std::list<std::function<bool()>> foreign_;
};

OpenCaptures& open_captures() { return ProcessLocal<OpenCaptures>::get(); }

struct Release {
  /// It waits for the last of these first.
  std::vector<Use> waits_for;
  Disturbs disturbs;
  std::function<void()> action;
};

/// The lock is never held over a driver call or an action, as a driver callback takes it.
class Releases {
 public:
  void add(Release release) {
    const std::lock_guard lock(mutex_);
    if (release.waits_for.empty()) {
      held_back_.push_back(std::move(release));
    } else {
      const auto [stream, ticket] = release.waits_for.back();
      waiting_[stream].emplace(ticket, std::move(release));
    }
    ++count_;
    releases_are_pending = true;
  }

  /// Runs it, or files it under the next thing that it must wait for.
  void advance(Release release) {
    std::vector<Use>& uses = release.waits_for;
    while (!uses.empty() && uses.back().stream->poll(uses.back().ticket)) uses.pop_back();
    if (!uses.empty() || !try_release(release.disturbs, release.action)) add(std::move(release));
  }

  /// Asks each stream only until it says no: the releases after that one are newer.
  void run_due() {
    bool found_any = false;
    const std::vector<Use> oldest = awaited(false);
    for (Use use : oldest) {
      for (; use.ticket != 0 && use.stream->poll(use.ticket); found_any = true) {
        for (Release& release : take_up_to(use)) advance(std::move(release));
      }
    }
    for (Release& release : take_held_back()) advance(std::move(release));
    const std::lock_guard lock(mutex_);
    releases_are_pending = count_ != 0;
    polls_to_skip_ = found_any ? 0 : std::min(count_ / 4, 64 * oldest.size());
  }

  void poll() {
    if (const std::size_t skips = polls_to_skip_.load(std::memory_order_relaxed); skips != 0)
      return polls_to_skip_.store(skips - 1, std::memory_order_relaxed);
    run_due();
  }

  /// For each stream, the oldest or the newest work that a release waits for.
  std::vector<Use> awaited(bool newest) {
    std::vector<Use> uses;
    const std::lock_guard lock(mutex_);
    uses.reserve(waiting_.size());
    for (const auto& [stream, line] : waiting_)
      uses.push_back({stream, newest ? line.rbegin()->first : line.begin()->first});
    return uses;
  }

 private:
  /// Moves `use` on to the stream's next awaited ticket, or to 0.
  std::vector<Release> take_up_to(Use& use) {
    std::vector<Release> due;
    const std::lock_guard lock(mutex_);
    auto& line = waiting_[use.stream];
    while (!line.empty() && line.begin()->first <= use.ticket)
      due.push_back(std::move(line.extract(line.begin()).mapped()));
    count_ -= due.size();
    use.ticket = line.empty() ? 0 : line.begin()->first;
    if (line.empty()) waiting_.erase(use.stream);
    return due;
  }

  std::vector<Release> take_held_back() {
    if (open_captures().any()) return {};
    const std::lock_guard lock(mutex_);
    count_ -= held_back_.size();
    return std::exchange(held_back_, {});
  }

  Mutex mutex_;
  std::map<std::shared_ptr<StreamState>, std::multimap<std::uint64_t, Release>> waiting_;
  std::vector<Release> held_back_;
  std::size_t count_ = 0;
  std::atomic<std::size_t> polls_to_skip_ = 0;
};

Releases& releases() { return ProcessLocal<Releases>::get(); }

}  // namespace

bool try_release(Disturbs disturbs, std::function<void()>& action) noexcept {
  std::shared_lock<std::shared_mutex> no_capture;
  if (disturbs == Disturbs::captures) {
    no_capture = open_captures().keep_out();
    if (open_captures().any()) return false;
  }
  try {
    const LongWait waiting;
    std::exchange(action, nullptr)();
  } catch (const DeviceError& error) {
    log(LogLevel::debug, "a release failed: {}", error.what());  // Usual after a fault, or at exit.
  } catch (const std::exception& error) {
    log(LogLevel::warning, "a deleter threw: {}", error.what());
  } catch (...) {
    log(LogLevel::warning, "a deleter threw");
  }
  return true;
}

void release_after(std::vector<Use> work, Disturbs disturbs,
                   std::function<void()> action) noexcept {
  releases().advance({std::move(work), disturbs, std::move(action)});
}

void release_later(std::shared_ptr<const void> object) noexcept {
  releases().add({{}, Disturbs::nothing, [held = std::move(object)] {}});
}

void run_due_releases() noexcept {
  if (releases_are_pending.load(std::memory_order_relaxed)) releases().run_due();
}

void poll_releases() noexcept {
  if (releases_are_pending.load(std::memory_order_relaxed)) releases().poll();
}

void drain_releases() noexcept {
  // A release moves on to another stream, or drops what has releases of its own.
  constexpr int most_rounds = 8;
  for (int round = 0; round < most_rounds && releases_are_pending; ++round) {
    for (const Use& use : releases().awaited(true)) {
      try {
        use.stream->wait_on_host(use.ticket);
      } catch (const Error& error) {
        log(LogLevel::debug, "a release must wait: {}", error.what());
      }
    }
    run_due_releases();
  }
}

void hold_back_releases() { open_captures().add(); }

void hold_back_releases_while(std::function<bool()> is_open) {
  open_captures().add_foreign(std::move(is_open));
}

void resume_releases() noexcept {
  open_captures().remove();
  run_due_releases();
}

}  // namespace kjit::detail
