#pragma once

#include <memory>
#include <optional>

#include "compiler/worker/cpu/accesses.hpp"
#include "compiler/worker/cpu/codegen.hpp"
#include "compiler/worker/cpu/threads.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit {

/// A kernel's IR, and how to put an entry point around it.
struct Harnessed {
  /// It defines `kjit_run`.
  std::unique_ptr<llvm::Module> kernel;
  /// A file in harness/, and the definitions of its macros.
  const char* harness;
  std::string macros;
  std::string entry;
  BlockFacts block{};
  std::optional<ScheduledKernel> scheduled{};
  bool has_lines = false;
  /// Then nothing is optimised.
  bool is_for_debugger = false;
};

/// Compiles both into a shared object for the job's processor. Throws CompileError.
std::string build_shared_object(Harnessed code, const Job& job, SourceFiles& files);

}  // namespace kjit
