#pragma once

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Parses and checks a dialect source, and cuts out what each kernel reaches. Throws CompileError.
Lowered lower(const Source& source, SourceFiles& files);

}  // namespace kjit
