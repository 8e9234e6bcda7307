#pragma once

#include <cstddef>
#include <functional>
#include <thread>

namespace kjit {

/// Runs `work` on a detached thread that may use all of the process's cores, and takes none of the
/// program's asynchronous signals. False if the system has no thread to give.
bool start_background_thread(std::function<void()> work) noexcept;

/// Calls `task(i)` for each i below `count`, on at most `width` threads, the caller's among them.
/// When all have ended, rethrows the exception of the lowest i that threw.
void for_each_index(std::size_t count, std::size_t width,
                    const std::function<void(std::size_t)>& task);

}  // namespace kjit
