#pragma once

#include <string>
#include <vector>

namespace kjit {

/// The instruction sets that a bundle gets CPU code for, as LLVM names them, the fastest first. The
/// last runs on every processor of this architecture.
std::vector<std::string> portable_instruction_sets();

/// Those of them that this processor runs.
std::vector<std::string> runnable_instruction_sets();

}  // namespace kjit
