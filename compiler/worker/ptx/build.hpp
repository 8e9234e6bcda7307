#pragma once

#include "compiler/worker/source_files.hpp"

namespace kjit::ptx {

/// Translates one kernel of the job's PTX into a shared object for this CPU. If the kernel uses
/// what the CPU lacks, the artifact has no binary, and its log says why. Throws CompileError.
Artifact build_for_cpu(const Job& job, SourceFiles& files, std::string& generated);

}  // namespace kjit::ptx
