#pragma once

// Whether one access comes before another, whatever the timing.
//
// Within a block, barriers and warp operations give an exact answer. Fences and atomics give a
// generous one: every fence takes the next number, a *stamp*. An atomic write leaves its block's
// highest stamp at its address, and an atomic read picks that up. A thread that has picked up a
// stamp counts as having seen all that came before any fence up to it. So correct code gets no
// report, and a race can hide behind unrelated fences.

#include <map>

#include "compiler/artifact/convention/simt.hpp"
#include "runtime/backend/cpu/simt/shadow.hpp"

namespace kjit::detail {

using Stamp = std::uint64_t;

struct Fence {
  Moment moment;
  Stamp stamp;
  unsigned local;
  bool is_for_block;
  /// Its thread's view: accesses before these moments, in the block and in the warp, and that
  /// stamp.
  Moment last_barrier;
  Moment last_meeting;
  Stamp acquired;
};

class LaunchOrder {
 public:
  LaunchOrder(ShadowLease& shadow, std::uint64_t blocks);

  Moment first_moment_of(std::uint64_t block) const { return (first_era_ + block) << tick_bits; }
  Moment add_era(std::uint64_t block);
  std::uint64_t block_of(Moment moment);

  /// Gives it its stamp.
  Stamp add_fence(std::uint64_t block, Fence fence);
  /// Whether a fence with a stamp up to `acquired` has made the access known.
  bool is_published(Trace access, Stamp acquired, bool is_in_same_block);
  /// Several addresses share one.
  std::atomic<Stamp>& stamp_at(std::uintptr_t address) {
    return stamps_[address * 0x9e37'79b9'7f4a'7c15 >> 52];
  }

 private:
  std::uint64_t block_of_locked(Moment moment) const;

  ShadowLease* shadow_;
  std::uint64_t first_era_;
  std::uint64_t blocks_;
  Mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> later_eras_;
  std::map<std::uint64_t, std::vector<Fence>> fences_;
  Stamp last_stamp_ = 0;
  std::vector<std::atomic<Stamp>> stamps_;
};

/// The clock of one block, and what each of its threads has seen.
class BlockOrder {
 public:
  /// It keeps the moments in `watch` up to date.
  BlockOrder(LaunchOrder& launch, unsigned threads, simt::Watch& watch);
  void enter(std::uint64_t block);

  bool is_own(Moment moment) const {
    return moment >> tick_bits == now_ >> tick_bits || is_earlier_era(moment);
  }
  /// Whether a barrier has put it before all that the block does now.
  bool is_before_block(Trace access) const {
    return access.moment() < last_barrier_ && is_own(access.moment());
  }
  bool is_before(Trace access, unsigned local) {
    if (!is_own(access.moment())) return is_acquired(access, local, false);
    return access.moment() < last_barrier_ || access.local() == local ||
           is_before_in_block(access, local);
  }

  void meet(unsigned warp, unsigned lanes, bool are_all);
  /// A barrier for some of the warps counts as a fence and an atomic.
  void arrive(unsigned warp, unsigned lanes, bool is_partial);
  void release(unsigned warps, bool is_for_all);

  /// `has_accessed` is whether the thread may have touched memory since its last fence.
  void fence(unsigned local, bool is_for_block, bool has_accessed = true);
  /// Before an atomic write, and after an atomic read.
  void publish(std::uintptr_t address);
  void acquire(unsigned local, std::uintptr_t address);

 private:
  struct ThreadView {
    Stamp acquired = 0;
    /// 0 if it has learnt of anything since.
    Moment last_fence = 0;
    bool was_for_block = false;
    Moment last_meeting = 0;
  };
  struct WarpView {
    /// The last meeting of all its lanes.
    Moment last_meeting = 0;
    /// Up to which moment each lane has seen each other one. Only meetings of some lanes fill it.
    std::vector<std::array<Moment, simt::warp_size>> seen;
  };

  void tick();
  bool is_earlier_era(Moment moment) const;
  bool is_before_in_block(Trace access, unsigned local);
  bool is_acquired(Trace access, unsigned local, bool is_in_same_block);

  LaunchOrder* launch_;
  simt::Watch* watch_;
  std::uint64_t block_ = 0;
  Moment now_ = 0;
  Moment last_barrier_ = 0;
  std::vector<std::uint64_t> earlier_eras_;
  Stamp released_ = 0;
  /// The highest that any thread has, and that which all have.
  Stamp most_acquired_ = 0;
  Stamp all_acquired_ = 0;
  bool has_synchronised_ = true;
  std::vector<ThreadView> threads_;
  std::vector<WarpView> warps_;
  /// An access at up to this moment, by this thread, is known to be published up to this stamp.
  struct {
    Moment moment;
    unsigned local;
    Stamp stamp;
  } last_published_{};
};

}  // namespace kjit::detail
