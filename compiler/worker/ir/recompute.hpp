#pragma once

#include <llvm/ADT/SetVector.h>

#include "compiler/worker/ir/ir.hpp"

// What a value depends on, and computing it again elsewhere. For a dense variant whose arguments
// are bound.
namespace kjit::ir {

/// Whether it is a call of a native that tells the thread, or its block, where it is.
bool tells_position(const Instruction& instruction);

/// The seeds, and all that is computed from them, except through a use that `stops`.
SetVector<const Value*> computed_from(Function& thread,
                                      function_ref<bool(const Instruction&)> is_seed,
                                      function_ref<bool(const Use&)> stops = nullptr);

/// Whether it is a function of only the kernel's arguments and the thread's position.
bool is_recomputable(const Value* value);

/// Computes such a value at `builder`, which may be in a wrapper with the same parameters. That is
/// harmless even where the thread would never have computed it. `stand_in` may give another
/// value for any step, or null.
Value* recompute(Builder& builder, Value* value,
                 function_ref<Value*(const Instruction&)> stand_in = nullptr);

}  // namespace kjit::ir
