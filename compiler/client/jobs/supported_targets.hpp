#pragma once

#include "compiler/artifact/protocol/request.hpp"
#include "kjit/target.hpp"

// What the installed NVRTC is and can do. Each of these throws CompileError.
namespace kjit {

NvrtcDescription describe_nvrtc();

/// What to build for a GPU of this capability (90 for 9.0).
Target target_for_capability(int capability);

/// Throws unless the installed compilers can build for `target`.
void check_supported(const Target& target);

}  // namespace kjit
