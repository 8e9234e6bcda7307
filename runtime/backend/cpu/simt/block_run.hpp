#pragma once

#include <array>

#include "runtime/backend/cpu/kernel_stack.hpp"
#include "runtime/backend/cpu/simt/block_checks.hpp"
#include "runtime/backend/cpu/simt/mapping.hpp"

namespace kjit::detail {

/// Runs blocks of one launch, one after another, on one core.
class BlockRun : public simt::Block {
 public:
  enum class Outcome : std::uint8_t { moved, spun, ended };

  /// Throws OutOfMemoryError.
  explicit BlockRun(LaunchState& launch);

  /// For a kernel that has no fibers.
  void run_whole(std::uint64_t number);

  /// For one that has. In a turn, each warp runs until it must wait for another.
  void start(std::uint64_t number);
  Outcome take_turn();

  LaunchState& launch() const { return *launch_; }
  /// Null with no checks.
  BlockChecks* checks() { return checks_ ? &*checks_ : nullptr; }
  /// For the race check.
  void fence(unsigned local, bool is_for_block);
  /// `, in thread 5 of block 1, at k.cu:3`
  std::string where(unsigned local, simt::Site site) const;

  /// A hash of all that decides what its threads do next.
  std::uint64_t fingerprint() const;
  std::string describe_spinner() const;

 private:
  /// Each member is a set of lanes.
  struct Warp {
    unsigned alive = 0;
    unsigned ready = 0;
    /// At a step, a poll or a question for the active lanes.
    unsigned paused = 0;
    /// At an operation of the warp's.
    unsigned meeting = 0;
    unsigned at_barrier = 0;
    /// Counts the turns that it used up with polls.
    unsigned long_turns = 0;
  };

  struct Barrier {
    /// Sets of warps. Some that have arrived do not wait.
    unsigned arrived = 0;
    unsigned waiting = 0;
    /// The threads that it needs; 0 for all that are alive.
    unsigned count = 0;
  };

  /// What a thread's last polls saw, and how many in a row saw nothing new.
  struct Polls {
    std::array<std::uint64_t, 4> seen{};
    unsigned next = 0;
    unsigned repeats = 0;
  };

  void enter(std::uint64_t number);
  std::span<simt::Thread> lanes_of(unsigned warp);
  /// False if it has lanes that spin.
  bool run_warp(unsigned index);
  void resume_lanes(unsigned index);
  void note_poll(const simt::Thread& thread);
  unsigned earliest_of(unsigned index, unsigned lanes);
  bool hold_meetings(unsigned index);
  void hold_meeting(unsigned index, unsigned lanes);
  void force_meeting(unsigned index);
  void arrive(unsigned index);
  void release_if_complete(Barrier& barrier);
  void check_convergence(const Barrier& barrier);
  void report_stuck_barrier();

  LaunchState* launch_;
  std::size_t stack_bytes_;
  Scratch memory_;
  /// For a kernel that has no fibers. It has one Thread, for the whole block.
  std::optional<KernelStack> stack_;
  std::vector<simt::Thread> threads_;
  std::optional<BlockChecks> checks_;

  std::vector<Warp> warps_;
  std::vector<Polls> polls_;
  std::array<Barrier, 16> barriers_{};
  /// Sets of warps. Those that a barrier has released go on in the next turn, in order.
  unsigned live_warps_ = 0;
  unsigned released_ = 0;
};

}  // namespace kjit::detail
