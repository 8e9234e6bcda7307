#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// Whether a pass or the device supplies a function of this name.
bool is_native(StringRef name);

/// Whether it serves the race check or a debugger. Other builds drop its calls.
bool is_for_the_cpu(StringRef name);

/// Whether it is the library's `atomic_min` or `atomic_max` of a float or a double:
/// `(pointer, value, is_max)`.
bool is_real_bound(StringRef name);
void inline_real_bounds(Function& function);

/// Stands for an atomic of a Reduction, between the passes `defer` and `gather`:
/// `(target, site, pointer, value)`. The name goes on with the value's type.
inline constexpr const char* deferred_native = "kjit_deferred_";
inline bool is_deferred_atomic(StringRef name) { return name.starts_with(deferred_native); }

/// Whether the library defines it, but calls to it remain after inlining: so that a variant can
/// still tell how a View is indexed or what an atomic does, or because it is large and seldom runs.
bool stays_a_call(StringRef name);

/// Tells LLVM what each native and C function of the module may do, and nothing else.
void describe_natives(Module& module);

}  // namespace kjit::ir
