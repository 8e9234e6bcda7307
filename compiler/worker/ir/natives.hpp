#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// Whether a pass or the device supplies a function of this name.
bool is_native(StringRef name);

/// Whether it serves the race check or a debugger. Other builds drop its calls.
bool is_for_the_cpu(StringRef name);

/// Whether the library defines it, but calls to it remain after inlining: so that a variant can
/// still tell how a View is indexed, or because it is large and seldom runs.
bool stays_a_call(StringRef name);

/// Tells LLVM what each native and C function of the module may do, and nothing else.
void describe_natives(Module& module);

}  // namespace kjit::ir
