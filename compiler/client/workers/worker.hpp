#pragma once

#include <sys/types.h>

#include <string>

#include "compiler/client/toolkit/compilers.hpp"
#include "compiler/client/workers/inheritance.hpp"
#include "compiler/client/workers/limits.hpp"
#include "support/unshared_descriptor.hpp"

namespace kjit {

/// A worker ended without a word, so perhaps for no fault of its job.
class WorkerDied : public CompileError {
 public:
  using CompileError::CompileError;
};

/// One running kjit-worker. Destroying it ends the process and reaps it, except in a forked child.
class Worker {
 public:
  /// Throws CompileError.
  explicit Worker(WorkerFile file);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  const WorkerFile& file() const { return file_; }
  const Inheritance& inheritance() const { return inheritance_; }

  /// Whether an idle worker is still there.
  bool is_alive() const;

  /// Runs one job. Throws WorkerDied, or CompileError if the worker passes a limit; it is then of
  /// no further use.
  Response run(const Request& request, const CompileLimits& limits);

  /// The memory that it holds now.
  std::uint64_t memory() const;

 private:
  /// Ends the process, and says how it ended.
  std::string stop();

  WorkerFile file_;
  Inheritance inheritance_;
  UnsharedDescriptor socket_;
  pid_t pid_ = -1;
  std::string work_prefix_;
  /// It has not answered, so it may have folders that it will never delete.
  bool is_in_job_ = false;
};

}  // namespace kjit
