#pragma once

#include <string>

#include "compiler/artifact/protocol/request.hpp"
#include "compiler/client/toolkit/toolkit_search.hpp"

// Finds the compilers and identifies them, without running or loading any. Each answer is kept
// until the settings change or `forget_compilers` is called.
namespace kjit {

struct WorkerFile {
  std::string path;
  Digest id;
};

struct Toolkit {
  ToolkitPaths paths;
  Digest nvrtc_id;
  /// Covers NVRTC, the programs that assemble tile kernels, and the toolkit's headers, which are
  /// too many to track one by one.
  Digest fingerprint;
  /// Why its code will not run on this machine's GPUs, as far as they are known; else empty.
  std::string misfit{};
};

/// Both throw a CompileError that lists where they looked.
WorkerFile find_worker();
Toolkit find_toolkit();

/// From now on, the search prefers a toolkit whose code runs on these.
void suit_toolkit_to(const Gpus& gpus);

void forget_compilers();

/// Covers all that code built for this CPU depends on: its features, and the C library.
Digest processor_fingerprint();

}  // namespace kjit
