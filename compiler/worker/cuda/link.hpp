#pragma once

#include "compiler/artifact/protocol/request.hpp"

namespace kjit {

/// Links the job's inputs, and the device runtime, into one cubin with nvJitLink. Throws
/// CompileError.
Artifact link_cuda(const Request& request);

}  // namespace kjit
