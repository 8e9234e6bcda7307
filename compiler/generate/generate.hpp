#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "compiler/artifact/lowered.hpp"

// Turns lowered kernels into a complete source for one kind of device. The text is all that a build
// depends on, so it keys the build.
namespace kjit {

struct KernelVariant {
  const LoweredKernel* kernel;
  Variant variant;
};

struct GeneratedSource {
  std::string text;
  /// One for each line of `text`.
  std::vector<LineOrigin> origins;
  /// One for each kernel asked for.
  std::vector<EntryPoint> entries;
};

/// Each entry point is a `__global__` function: the launch context, then the parameters.
GeneratedSource generate_cuda(const Lowered& program, std::span<const KernelVariant> kernels);

/// Each entry point is a HostEntry.
GeneratedSource generate_host(const Lowered& program, std::span<const KernelVariant> kernels);

}  // namespace kjit
