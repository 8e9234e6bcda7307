#pragma once

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/frontend/precompiled.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Parses and checks a dialect source, and makes each kernel's IR. Throws CompileError.
Lowered lower(const Source& source, SourceFiles& files, const PrecompiledLibrary& library);

}  // namespace kjit
