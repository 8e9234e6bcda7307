#pragma once

#include "compiler/worker/cpu/threads.hpp"
#include "compiler/worker/ir/ir.hpp"

namespace kjit {

/// The parameters of the function that runs a thread.
enum ThreadParameter : std::uint8_t {
  thread_state,
  thread_shared,
  thread_arguments,
  /// Where it is to go on: 0 for its start, or the number of a pause.
  thread_region,
  /// What all the block's threads keep across pauses.
  thread_frames,
  /// Its number in its block.
  thread_local_id
};

struct Regions {
  /// The start and each pause begin one.
  unsigned count;
  /// A multiple of 4,096.
  std::uint64_t frame_bytes;
  /// The frames start with this much that all threads have alike, twice. A region reads the first
  /// and writes the second, which must then be copied.
  std::uint64_t common_bytes = 0;
};

/// Makes the function return at each `kjit_pause()`, after a call of `kjit_stand_at` with that
/// pause's number, and go on from there when it is called with that number:
///
///   a(); pause(); b();   becomes   if (region == 0) { a(); stand_at(1); } else b();
///
/// With a constant region, a loop over the threads is then plain code for the vectoriser. A value
/// that outlives a pause is computed again if it is cheap and depends only on the thread's state
/// and arguments. Any other is kept in an array with room for each thread, or once if all threads
/// have it alike.
Regions split_into_regions(llvm::Function& thread, const BlockFacts& block);

/// Tells the vectoriser that the loop which calls `thread` in `runner` may run in lock step, as a
/// race-free kernel allows. A thread's state is left out, so that the loop stays as it is unless
/// that ends up in registers.
void allow_lock_step(llvm::Function& thread, llvm::Function& runner);

}  // namespace kjit
