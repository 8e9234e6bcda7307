#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// Lets a debugger stop at each line of a function of the user's, and see its variables there. It
/// takes the code as Clang emits it.
///
/// The passes that follow need variables in registers, so the debugger is shown a copy of each,
/// which is brought up to date at the end of each line that may change it.
void keep_for_debugger(Function& function);

}  // namespace kjit::ir
