#pragma once

// NVRTC writes paths into line information without escaping their double quotes, and then cannot
// assemble its own PTX. So there it gets a character in their place that no one puts in a path.

#include "compiler/worker/cuda/nvrtc.hpp"
#include "support/function_ref.hpp"

namespace kjit {

inline constexpr char stand_in_for_quote = '\x7f';

/// Calls `compile`, which must run NVRTC under FileHooks. The log has the real paths again.
Nvrtc::Output compile_at_any_path(const Nvrtc::Input& input,
                                  FunctionRef<Nvrtc::Output(const Nvrtc::Input&)> compile);

}  // namespace kjit
