#pragma once

#include "compiler/client/programs/program.hpp"
#include "support/mutex.hpp"

namespace kjit {

/// The PTX that the CPU runs, unless a flag or prebuilt code says otherwise.
inline constexpr int cpu_architecture = 80;
Target ptx_for_cpu();

/// A program's kernels, translated from PTX for the CPU. Each is translated alone, when it is
/// needed. The program must keep the PTX.
class Translations {
 public:
  /// `source` has the name, the checks, and any text that reports can quote.
  Translations(Source source, JobRunner& runner) : source_(std::move(source)), runner_(&runner) {}

  /// Throws UnsupportedError for a kernel that the CPU cannot run.
  Code of(const Code& in_ptx);

  /// Translates every kernel. One that the CPU cannot run is a warning in the log.
  void make_all(Binaries& binaries);

 private:
  Built make(const Code& in_ptx);

  const Source source_;
  JobRunner* runner_;
  Mutex mutex_;
  std::map<const EntryPoint*, std::shared_ptr<const Artifact>> made_;
};

}  // namespace kjit
