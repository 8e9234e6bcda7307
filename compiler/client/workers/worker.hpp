#pragma once

#include <sys/types.h>

#include <string>

#include "compiler/client/toolkit/compilers.hpp"
#include "compiler/client/workers/limits.hpp"
#include "support/file.hpp"

namespace kjit {

/// One running kjit-worker. Destroying it ends the process and reaps it.
class Worker {
 public:
  /// Throws CompileError.
  explicit Worker(WorkerFile file);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  const WorkerFile& file() const { return file_; }

  /// Whether an idle worker is still there.
  bool is_alive() const;

  /// Runs one job. Throws CompileError if the worker dies or passes a limit; it is then of no
  /// further use.
  Response run(const Request& request, const CompileLimits& limits);

  /// The memory that it holds now.
  std::uint64_t memory() const;

  /// In a forked child: lets go of the parent's worker without disturbing it.
  void abandon() { socket_ = Descriptor(); }

 private:
  /// Ends the process, and says how it ended.
  std::string stop();

  WorkerFile file_;
  Descriptor socket_;
  pid_t pid_ = -1;
  std::string work_prefix_;
  /// It has not answered, so it may have folders that it will never delete.
  bool is_in_job_ = false;
};

}  // namespace kjit
