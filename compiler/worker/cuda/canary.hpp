#pragma once

#include "compiler/artifact/protocol/request.hpp"

namespace kjit {

/// Whether NVRTC reaches files only through FileHooks, which nothing obliges a new release to do.
/// This compiles a source that reaches a file in each way that there is, and none of them is on
/// disk.
bool reads_only_through_hooks(const ToolkitPaths& toolkit, int architecture);

}  // namespace kjit
