#pragma once

#include "compiler/artifact/protocol/request.hpp"

namespace kjit {

/// Links the job's inputs, and the device runtime, into one cubin with nvJitLink; or LTO IR into
/// PTX, for such a target. The job's flags are nvJitLink's options. Throws CompileError.
Artifact link_cuda(const Request& request);

}  // namespace kjit
