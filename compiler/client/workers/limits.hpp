#pragma once

#include <chrono>
#include <cstdint>

#include "compiler/artifact/protocol/source_size.hpp"

namespace kjit {

/// What one job may take.
struct CompileLimits {
  /// The source with the user's headers. The toolkit's do not count.
  std::uint64_t source_bytes;
  std::chrono::milliseconds time;
  /// Resident memory of the worker, with any programs that it runs.
  std::uint64_t memory_bytes;
};

/// Those in force now.
CompileLimits compile_limits();

/// How many jobs may run at once.
unsigned worker_count();

}  // namespace kjit
