#pragma once

#include "compiler/artifact/names/adjoint_name.hpp"
#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/ir/flattener.hpp"

// Reverse-mode differentiation of a flat thread function. docs/architecture.md has the outline.
namespace kjit::adjoint {

/// The library's functions that an adjoint may call; see frontend/std/kjit_adjoint.h.
inline constexpr std::array helpers = {
    "kjit_add_short",    "kjit_digamma",         "kjit_fail_for_bits",   "kjit_fail_for_storage",
    "kjit_narrow_short", "kjit_refill",          "kjit_spill",           "kjit_take_short",
    "kjit_widen_short",  "kjit_unshuffle_float", "kjit_unshuffle_double"};

/// By symbol.
using Variables = std::map<std::string, const ModuleVariable*, std::less<>>;

/// Uses up `thread`, and gives the adjoint's. `kernel` gets its signature. Throws Refusal.
llvm::Function& differentiate(llvm::Function& thread, const AdjointName& name,
                              LoweredKernel& kernel, const Variables& variables,
                              ir::Simplifier& simplifier);

/// Takes out what only steers gradients, and leaves the function flat.
void remove_marks(llvm::Function& thread, ir::Flattener& flattener);

}  // namespace kjit::adjoint
