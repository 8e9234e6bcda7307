#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "compiler/artifact/protocol/lowered.hpp"

// Turns lowered kernels into a complete source for one kind of device. The text is all that a build
// depends on, so it keys the build.
namespace kjit {

/// One build of one kernel.
struct KernelVariant {
  const Lowered* program;
  const LoweredKernel* kernel;
  Variant variant;
  Constants constants{};
  bool check_bounds = false;
  /// With line information: the path of each of `Lowered::files`.
  std::vector<std::string> paths{};
};

struct GeneratedSource {
  std::string text;
  /// One for each line of `text`.
  std::vector<LineOrigin> origins;
  /// One for each kernel asked for.
  std::vector<EntryPoint> entries;
};

/// Each entry point is a `__global__` function: the launch context, then the leaves of the
/// signature. Each kernel comes with a copy of what it reaches.
GeneratedSource generate_cuda(std::span<const KernelVariant> kernels);

/// The entry point is a CpuEntry.
GeneratedSource generate_cpu(const KernelVariant& kernel);

}  // namespace kjit
