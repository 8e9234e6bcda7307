#pragma once

#include <string>

#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Reads the log of NVRTC or nvcc, which have no other way to report:
///
///   k.cu(6): error: identifier "y" is undefined
Diagnostics read_log(const std::string& log, SourceFiles& files);

}  // namespace kjit
