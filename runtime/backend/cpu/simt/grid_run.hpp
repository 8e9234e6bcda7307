#pragma once

#include <span>

#include "compiler/artifact/convention/simt.hpp"
#include "runtime/backend/surroundings.hpp"
#include "runtime/plan/grid_plan.hpp"

namespace kjit::detail {

/// How many threads may have started and not ended, over all cores. An H100 holds about as many.
inline constexpr std::int64_t most_resident_threads = 132L * 2048;

struct LoadedKernel {
  LoadedKernel(const simt::KernelFacts& described, std::string called, std::uint64_t frames)
      : facts(described), name(std::move(called)), stack_bytes(frames) {}

  simt::KernelFacts facts;
  std::string name;
  std::uint64_t stack_bytes;
  /// One block's time in the last launch, in nanoseconds. It decides whether to wake other cores.
  mutable std::atomic<double> cost = 1e9;
};

/// Runs every block, on all cores, and leaves any error in `around`. The dialect's CPU code takes
/// no grid: its arguments start with its extent.
void run_grid(const LoadedKernel& kernel, const GridPlan& grid,
              std::span<const std::byte> arguments, const Surroundings& around);

}  // namespace kjit::detail
