#pragma once

// Whether a plain CUDA kernel can run with a Grid, and what the driver is then told.

#include <array>
#include <optional>
#include <string>

#include "kjit/grid.hpp"

namespace kjit::detail {

/// What a GPU and a kernel allow.
struct GridRules {
  Dim3 most_blocks;
  Dim3 most_threads;
  std::int64_t most_threads_in_all = 0;
  /// Both came with capability 9.0.
  bool has_clusters = false;
  bool has_dependent_launch = false;
  std::optional<Dim3> required_threads{};
  std::optional<Dim3> required_cluster{};
  /// The driver must be told a cluster's size, even if that is 1.
  bool needs_cluster = false;
  std::optional<int> most_cluster_blocks{};
  bool grid_counts_clusters = false;
};

/// Every GPU with clusters runs those of this many blocks. Larger ones need an opt-in.
inline constexpr unsigned portable_cluster_blocks = 8;

/// It has no default values, so that a dialect launch pays nothing for one.
struct GridPlan {
  using Sizes = std::array<unsigned, 3>;

  /// In blocks, or in clusters if the kernel counts so.
  Sizes grid;
  Sizes threads;
  /// Zeros for a launch without clusters.
  Sizes cluster;
  unsigned shared_bytes;
  bool cooperative;
  bool dependent;

  unsigned block_threads() const { return threads[0] * threads[1] * threads[2]; }
  unsigned cluster_blocks() const { return cluster[0] * cluster[1] * cluster[2]; }
};

inline bool is_within(const Dim3& size, const Dim3& limit) {
  return size.x > 0 && size.x <= limit.x && size.y > 0 && size.y <= limit.y && size.z > 0 &&
         size.z <= limit.z;
}

/// 0 unless each size is from 1 to its limit, so that the product cannot overflow.
inline std::int64_t volume_within(const Dim3& size, const Dim3& limit) {
  return is_within(size, limit) ? size.x * size.y * size.z : 0;
}

inline GridPlan::Sizes narrowed(const Dim3& size) {
  return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y),
          static_cast<unsigned>(size.z)};
}

/// Checks nothing.
inline GridPlan plan_without_clusters(const Grid& grid, const Dim3& threads,
                                      const GridRules& rules) {
  return {.grid = narrowed(grid.blocks),
          .threads = narrowed(threads),
          .cluster = {},
          .shared_bytes = static_cast<unsigned>(grid.shared_bytes),
          .cooperative = grid.cooperative,
          .dependent = grid.dependent && rules.has_dependent_launch};
}

/// Whether the grid is valid as it stands, and has no clusters or cooperation. This usual case is
/// inline because the driver leaves the instruction cache cold, so that every call counts.
inline bool is_plain(const Grid& grid, const GridRules& rules) {
  const std::int64_t threads = volume_within(grid.threads, rules.most_threads);
  return threads != 0 && threads <= rules.most_threads_in_all &&
         is_within(grid.blocks, rules.most_blocks) && !grid.cooperative && grid.cluster == Dim3() &&
         !rules.required_threads && !rules.required_cluster && !rules.needs_cluster;
}

/// The caller has checked `grid.shared_bytes`. Throws ArgumentError, stating the limit, or
/// UnsupportedError for clusters on a GPU that has none.
GridPlan plan_grid(const Grid& grid, const GridRules& rules, const std::string& name);

/// The same for a grid of just one of those clusters, which may be of one block.
GridPlan plan_one_cluster(const Grid& grid, const GridRules& rules, const std::string& name);

/// Throws ArgumentError if the GPU cannot hold one cluster of the plan, or for a cooperative
/// launch, all of the grid. `at_once` is how many clusters it holds; or with no clusters, how many
/// blocks.
void check_residency(const Grid& grid, const GridPlan& plan, std::int64_t at_once,
                     const std::string& name);

}  // namespace kjit::detail
