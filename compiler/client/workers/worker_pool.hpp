#pragma once

#include "compiler/client/toolkit/compilers.hpp"
#include "compiler/client/workers/limits.hpp"

namespace kjit {

/// Runs a job on an idle worker, or on a new one, or waits for one when `worker_count()` are busy.
/// It prefers one that has precompiled the source's opening includes. Workers that stay idle are
/// ended. Throws CompileError if the worker cannot start or passes a limit, or if two die.
Response run_on_worker(const WorkerFile& file, const Request& request, const CompileLimits& limits);

}  // namespace kjit
