#pragma once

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
};

/// Makes the function return at each `kjit_pause()`, after a call of `kjit_stand_at` with that
/// pause's number, and go on from there when it is called with that number:
///
///   a(); pause(); b();   becomes   if (region == 0) { a(); stand_at(1); } else b();
///
/// With a constant region, a loop over the threads is then plain code for the vectoriser. A value
/// that outlives a pause is computed again if it is cheap and depends only on the thread's state
/// and arguments. Any other is kept in an array with room for `threads`.
Regions split_into_regions(llvm::Function& thread, unsigned threads);

}  // namespace kjit
