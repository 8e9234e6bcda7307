#pragma once

#include <sys/types.h>

#include <cstdint>

namespace kjit {

/// The memory that a process holds, less the files that it has mapped; 0 if that cannot be told.
std::uint64_t memory_of_process(pid_t pid);

/// The same for a whole process group. This looks at every process on the machine.
std::uint64_t memory_of_group(pid_t group);

}  // namespace kjit
