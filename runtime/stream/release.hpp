#pragma once

#include <functional>
#include <memory>

#include "runtime/stream/resource.hpp"

// Frees, unloads and deleters that must wait. kjit has no thread for them: they run inside later
// calls that allocate or synchronise.
namespace kjit::detail {

/// Freeing plain or pinned memory, unloading a module and destroying a graph can each break a
/// capture on any stream. So can whatever a program's deleter does.
enum class Disturbs : bool { nothing, captures };

/// Runs `action`, and then destroys it. An exception from it is logged. False, with nothing done,
/// if it would disturb a capture that is open.
bool try_release(Disturbs disturbs, std::function<void()>& action) noexcept;

/// The same, once `work` has ended and no capture is in the way: now if that is so.
void release_after(std::vector<Use> work, Disturbs disturbs, std::function<void()> action) noexcept;

inline void release_after(Resource& resource, Disturbs disturbs,
                          std::function<void()> action) noexcept {
  release_after(resource.conflicts(true), disturbs, std::move(action));
}

/// Drops `object` in a later call. Safe in a driver callback.
void release_later(std::shared_ptr<const void> object) noexcept;

/// Spares a hot path the calls below.
inline std::atomic<bool> releases_are_pending = false;

void run_due_releases() noexcept;

/// For an allocation. The more releases have just been found waiting, the less often it looks.
void poll_releases() noexcept;

/// Waits for the work that pending releases wait for, and runs them.
void drain_releases() noexcept;

/// Between these, in pairs, nothing that disturbs captures is released.
void hold_back_releases();
void resume_releases() noexcept;

/// The same for another library's capture, whose end kjit is not told of.
void hold_back_releases_while(std::function<bool()> is_open);

}  // namespace kjit::detail
