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

/// Runs `action`, and then destroys it, once the work that uses `resource` has ended: now if it
/// has. An exception from `action` is logged.
void release_after(Resource& resource, Disturbs disturbs, std::function<void()> action) noexcept;

/// Drops `object` in a later call. Safe in a driver callback.
void release_later(std::shared_ptr<const void> object) noexcept;

/// Spares a hot path the call below.
inline std::atomic<bool> releases_are_pending = false;

void run_due_releases() noexcept;

/// Waits for the work that pending releases wait for, and runs them.
void drain_releases() noexcept;

/// Between these, in pairs, nothing that disturbs captures is released.
void hold_back_releases();
void resume_releases() noexcept;

/// The same for another library's capture, whose end kjit is not told of.
void hold_back_releases_while(std::function<bool()> is_open);

}  // namespace kjit::detail
