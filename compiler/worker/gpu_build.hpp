#pragma once

#include "compiler/artifact/protocol/request.hpp"

// A job's dialect kernels on their way to a GPU. Both throw CompileError.
namespace kjit {

/// Their CUDA source; or their IR, if the job names a last pass.
std::string emit_for_gpu(const Job& job);

/// Also gives the source.
Artifact build_for_gpu(const Request& request, std::string& generated);

}  // namespace kjit
