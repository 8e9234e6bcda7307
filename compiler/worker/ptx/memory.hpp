#pragma once

#include "compiler/worker/ptx/instruction.hpp"

namespace kjit::ptx {

/// The metadata of an instruction that a thread may repeat until another thread has written.
inline constexpr const char* poll_mark = "kjit.poll";
/// That of a load which is a part of the marked access before it.
inline constexpr const char* lane_mark = "kjit.lane";
void mark_as_poll(llvm::Instruction& instruction);

/// What an access or a fence orders.
struct Semantics {
  /// Takes `.acquire`, `.gpu` and the like.
  explicit Semantics(Instruction& op);

  /// Under the race check, these say so before a write and after a read.
  void note_release(Instruction& op) const;
  static void note_acquire(Instruction& op, Value* pointer);

  bool is_atomic = false;
  bool releases = false;
  bool is_for_block = false;
};

/// Takes the modifiers that only steer a GPU's caches. True if an operand goes with them.
bool skip_cache_hints(Instruction& op);

}  // namespace kjit::ptx
