#include "runtime/backend/cpu/simt/order.hpp"

#include <algorithm>

#include "runtime/backend/cpu/simt/members.hpp"
#include "support/fail.hpp"

namespace kjit::detail {

LaunchOrder::LaunchOrder(ShadowLease& shadow, std::uint64_t blocks)
    : shadow_(&shadow), first_era_(shadow->first_era()), blocks_(blocks), stamps_(4096) {}

Moment LaunchOrder::add_era(std::uint64_t block) {
  const std::uint64_t era = shadow_->next_era()++;
  if (era >= era_count)
    fail<UnsupportedError>("the launch synchronises more often than the checks can count");
  const std::lock_guard lock(mutex_);
  later_eras_[era] = block;
  return era << tick_bits;
}

std::uint64_t LaunchOrder::block_of_locked(Moment moment) const {
  const std::uint64_t era = moment >> tick_bits;
  return era - first_era_ < blocks_ ? era - first_era_ : later_eras_.at(era);
}

std::uint64_t LaunchOrder::block_of(Moment moment) {
  const std::lock_guard lock(mutex_);
  return block_of_locked(moment);
}

Stamp LaunchOrder::add_fence(std::uint64_t block, Fence fence) {
  const std::lock_guard lock(mutex_);
  fence.stamp = ++last_stamp_;
  fences_[block].push_back(fence);
  return fence.stamp;
}

bool LaunchOrder::is_published(Trace access, Stamp acquired, bool is_in_same_block) {
  const std::lock_guard lock(mutex_);
  const auto found = fences_.find(block_of_locked(access.moment()));
  if (found == fences_.end()) return false;
  const std::vector<Fence>& fences = found->second;
  Stamp within_block = ~Stamp{0};
  for (auto fence = std::ranges::upper_bound(fences, access.moment(), {}, &Fence::moment);
       fence != fences.end() && fence->stamp <= acquired; ++fence) {
    const bool is_in_warp = fence->local / simt::warp_size == access.local() / simt::warp_size;
    if (fence->local != access.local() && access.moment() >= fence->last_barrier &&
        (!is_in_warp || access.moment() >= fence->last_meeting) && fence->acquired < within_block)
      continue;
    if (is_in_same_block || !fence->is_for_block) return true;
    within_block = std::min(within_block, fence->stamp);
  }
  return false;
}

BlockOrder::BlockOrder(LaunchOrder& launch, unsigned threads, simt::Watch& watch)
    : launch_(&launch),
      watch_(&watch),
      threads_(threads),
      warps_((threads + simt::warp_size - 1) / simt::warp_size) {}

void BlockOrder::enter(std::uint64_t block) {
  block_ = block;
  now_ = launch_->first_moment_of(block);
  last_barrier_ = released_ = most_acquired_ = all_acquired_ = 0;
  watch_->now = watch_->block_start = Trace::at(now_);
  watch_->last_barrier = {};
  earlier_eras_.clear();
  last_published_ = {};
  if (!std::exchange(has_synchronised_, false)) return;
  std::ranges::fill(threads_, ThreadView());
  std::ranges::fill(warps_, WarpView());
}

void BlockOrder::tick() {
  has_synchronised_ = true;
  if (++now_ % (1U << tick_bits) == 0) {
    earlier_eras_.push_back((now_ - 1) >> tick_bits);
    now_ = launch_->add_era(block_);
  }
  watch_->now = Trace::at(now_);
}

bool BlockOrder::is_earlier_era(Moment moment) const {
  return !earlier_eras_.empty() && std::ranges::binary_search(earlier_eras_, moment >> tick_bits);
}

bool BlockOrder::is_before_in_block(Trace access, unsigned local) {
  if (access.local() / simt::warp_size == local / simt::warp_size) {
    const WarpView& warp = warps_[local / simt::warp_size];
    if (access.moment() < warp.last_meeting ||
        (!warp.seen.empty() &&
         access.moment() < warp.seen[local % simt::warp_size][access.local() % simt::warp_size]))
      return true;
  }
  return is_acquired(access, local, true);
}

bool BlockOrder::is_acquired(Trace access, unsigned local, bool is_in_same_block) {
  const Stamp acquired = std::max(threads_[local].acquired, all_acquired_);
  if (acquired == 0) return false;
  if (last_published_.moment == access.moment() && last_published_.local == access.local() &&
      last_published_.stamp <= acquired)
    return true;
  if (!launch_->is_published(access, acquired, is_in_same_block)) return false;
  last_published_ = {access.moment(), access.local(), acquired};
  return true;
}

void BlockOrder::meet(unsigned warp, unsigned lanes, bool are_all) {
  tick();
  const auto view_of = [&](unsigned lane) -> ThreadView& {
    return threads_[(warp * simt::warp_size) + lane];
  };
  Stamp acquired = 0;
  for (const unsigned lane : Members(lanes)) acquired = std::max(acquired, view_of(lane).acquired);
  for (const unsigned lane : Members(lanes))
    view_of(lane) = {.acquired = acquired, .last_meeting = now_};
  WarpView& view = warps_[warp];
  if (are_all) {
    view.last_meeting = now_;
    return;
  }
  view.seen.resize(simt::warp_size);
  std::array<Moment, simt::warp_size> joined{};
  for (const unsigned lane : Members(lanes)) {
    std::ranges::transform(joined, view.seen[lane], joined.begin(),
                           [](Moment a, Moment b) { return std::max(a, b); });
  }
  for (const unsigned lane : Members(lanes)) joined[lane] = now_;
  for (const unsigned lane : Members(lanes)) view.seen[lane] = joined;
}

void BlockOrder::arrive(unsigned warp, unsigned lanes, bool is_partial) {
  if (!is_partial) return;
  meet(warp, lanes, true);
  fence((warp * simt::warp_size) + *Members(lanes).begin(), true);
}

void BlockOrder::release(unsigned warps, bool is_for_all) {
  tick();
  if (is_for_all) {
    last_barrier_ = now_;
    watch_->last_barrier = watch_->now;
    all_acquired_ = most_acquired_;
    return;
  }
  most_acquired_ = std::max(most_acquired_, released_);
  for (unsigned local = 0; local < threads_.size(); ++local) {
    if ((warps >> (local / simt::warp_size) & 1) != 0) threads_[local].acquired = most_acquired_;
  }
}

void BlockOrder::fence(unsigned local, bool is_for_block, bool has_accessed) {
  ThreadView& view = threads_[local];
  // A loop that only polls and fences has nothing new to publish.
  if (!has_accessed && view.last_fence > last_barrier_ && (is_for_block || !view.was_for_block))
    return;
  tick();
  view.last_fence = now_;
  view.was_for_block = is_for_block;
  released_ =
      launch_->add_fence(block_, {now_, 0, local, is_for_block, last_barrier_, view.last_meeting,
                                  std::max(view.acquired, all_acquired_)});
}

void BlockOrder::publish(std::uintptr_t address) {
  if (released_ == 0) return;
  std::atomic<Stamp>& stamp = launch_->stamp_at(address);
  for (Stamp known = stamp; known < released_ && !stamp.compare_exchange_weak(known, released_);) {
  }
}

void BlockOrder::acquire(unsigned local, std::uintptr_t address) {
  const Stamp found = launch_->stamp_at(address);
  ThreadView& view = threads_[local];
  if (found <= view.acquired) return;
  has_synchronised_ = true;
  view.acquired = found;
  view.last_fence = 0;
  most_acquired_ = std::max(most_acquired_, found);
}

}  // namespace kjit::detail
