#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "kjit/fwd.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// Releases for which the driver waits until the whole GPU is idle: of a module, a CUDA array, or
/// plain or pinned memory. It blocks every other thread's launches meanwhile, so a background
/// thread would not help. They are put off until they cost nothing, or cannot be put off longer.
class IdleReleases {
 public:
  explicit IdleReleases(DeviceState& device) : device_(&device) {}

  /// No work still uses what `action` frees, which holds `bytes` of the GPU's memory.
  void add(std::size_t bytes, std::function<void()> action);

  /// Runs them if none of kjit's streams on the device has work.
  void run_if_idle() noexcept {
    if (has_any_.load(std::memory_order_relaxed) && is_idle()) run();
  }
  /// For an allocation of what they free. It runs them also if they hold too much.
  void make_room() noexcept;
  /// Runs them, unless a capture is open.
  void run() noexcept;

 private:
  struct Item {
    std::size_t bytes;
    std::function<void()> action;
  };

  bool is_idle() const noexcept;

  DeviceState* device_;
  std::atomic<bool> has_any_ = false;
  std::atomic<std::size_t> bytes_ = 0;
  Mutex mutex_;
  std::vector<Item> items_;
};

}  // namespace kjit::detail
