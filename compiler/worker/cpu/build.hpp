#pragma once

#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Compiles the job's first kernel into a shared object for this CPU, and gives the IR that it was
/// made from. Throws CompileError.
Artifact build_cpu(const Job& job, SourceFiles& files, std::string& generated);

}  // namespace kjit
