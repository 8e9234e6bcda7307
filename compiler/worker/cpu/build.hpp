#pragma once

#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Compiles generated C++ into a shared object for this CPU. Throws CompileError.
Artifact build_cpu(const Job& job, SourceFiles& files);

}  // namespace kjit
