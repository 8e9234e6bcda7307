#pragma once

#include "compiler/worker/cuda/nvrtc.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Compiles a source that starts with no directive, and reads no file of the user's. A tenth of a
/// small compile goes to its *prologue*: NVRTC's own header, and kjit's. So once a worker has met
/// the same options a few times, it keeps that precompiled.
Nvrtc::Output compile_after_prologue(const Request& request, SourceFiles& files,
                                     const Nvrtc::Input& input);

}  // namespace kjit
