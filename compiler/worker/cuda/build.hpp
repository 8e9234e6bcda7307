#pragma once

#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Compiles plain CUDA with NVRTC, in the job's reading or else the first that works, and describes
/// its kernels. Throws CompileError.
Artifact build_cuda(const Request& request, SourceFiles& files);

/// Compiles the source that was printed for dialect kernels. Throws CompileError.
Artifact build_generated(const Request& request, SourceFiles& files);

}  // namespace kjit
