#include "runtime/stream/idle_releases.hpp"

#include <algorithm>

#include "runtime/stream/release.hpp"
#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

void IdleReleases::add(std::size_t bytes, std::function<void()> action) {
  const std::lock_guard lock(mutex_);
  items_.push_back({bytes, std::move(action)});
  bytes_ += bytes;
  has_any_ = true;
}

bool IdleReleases::is_idle() const noexcept {
  return std::ranges::all_of(device_->streams(), &StreamState::seems_idle);
}

void IdleReleases::make_room() noexcept {
  bytes_ > device_->properties().total_memory / 8 ? run() : run_if_idle();
}

void IdleReleases::run() noexcept {
  while (has_any_) {
    std::unique_lock lock(mutex_);
    if (items_.empty()) return;
    Item item = std::move(items_.back());
    items_.pop_back();
    bytes_ -= item.bytes;
    has_any_ = !items_.empty();
    lock.unlock();
    if (!try_release(Disturbs::captures, item.action))
      return add(item.bytes, std::move(item.action));
  }
}

}  // namespace kjit::detail
