#pragma once

#include "runtime/module/packing.hpp"

// Whether a launch takes the reducing variant, and how it is then laid out.
namespace kjit::detail {

/// With more, a multiprocessor holds too few blocks to keep the memory busy.
inline constexpr std::int64_t gpu_table_bytes = std::int64_t{96} * 1024;

struct Tables {
  /// For abi::LaunchContext::tables.
  unsigned kept = 0;
  std::int64_t bytes = 0;
};

/// For `count` threads, with dense arguments in `buffer`. Nothing if gathering would be wrong, as
/// a target overlaps another argument, or no faster.
std::optional<Tables> plan_reductions(std::span<const Reduction> reductions, std::int64_t count,
                                      bool is_gpu, const PackingPlan& plan,
                                      const std::byte* buffer);

/// What a GPU can do with one reducing kernel.
struct SweepRoom {
  int multiprocessors = 0;
  /// Without tables.
  int blocks_per_multiprocessor = 0;
  /// Of shared memory: what a block takes without tables, and the most that they can add.
  std::int64_t block_bytes = 0;
  std::int64_t table_bytes = 0;

  /// How many blocks should sweep a launch of `count` threads.
  std::int64_t blocks(const Tables& tables, std::int64_t count, bool is_widened) const;
};

}  // namespace kjit::detail
