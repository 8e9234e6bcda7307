#pragma once

#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Compiles CUDA with NVRTC, and finds its kernels unless the job names them. Throws CompileError.
Artifact build_cuda(const Request& request, SourceFiles& files);

}  // namespace kjit
