#pragma once

#include "compiler/worker/ir/ir.hpp"

// On the CPU, a trap would end the program, and code that is taken to be unreachable would run on
// into whatever follows it. There, both become a native that reports the thread and stops it.
namespace kjit::ir {

inline constexpr const char* trap_native = "kjit_trap";

/// Calls the native where the source says that control never comes: at `__builtin_unreachable()`,
/// and at the end of a function that cannot return from there. Simplifying then keeps the way to
/// it. A GPU's variants drop the calls again.
void mark_unreachable_code(Function& function);

}  // namespace kjit::ir
