#include "runtime/plan/grid_plan.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

std::string sizes_text(const Dim3& size) {
  return fmt::format("{} x {} x {}", size.x, size.y, size.z);
}

const Dim3& checked_threads(const Dim3& given, const GridRules& rules, const std::string& name) {
  if (rules.required_threads && given != Dim3() && given != *rules.required_threads) {
    fail<ArgumentError>(
        "{}: it requires a block of {} threads, got {}; pass that, or leave .threads out", name,
        sizes_text(*rules.required_threads), sizes_text(given));
  }
  const Dim3& threads = rules.required_threads ? *rules.required_threads : given;
  const std::int64_t count = volume_within(threads, rules.most_threads);
  if (count == 0 || count > rules.most_threads_in_all) {
    fail<ArgumentError>(
        "{}: a block of {} threads is beyond the limits: 1 to {} threads for this kernel, within "
        "{}",
        name, sizes_text(threads), rules.most_threads_in_all, sizes_text(rules.most_threads));
  }
  return threads;
}

void add_cluster(GridPlan& plan, const Grid& grid, const GridRules& rules,
                 const std::string& name) {
  if (!rules.has_clusters)
    fail<UnsupportedError>("{}: this GPU has no clusters, which need compute capability 9.0", name);
  if (rules.required_cluster && grid.cluster != Dim3() && grid.cluster != *rules.required_cluster) {
    fail<ArgumentError>("{}: it is compiled for clusters of {}, got {}", name,
                        sizes_text(*rules.required_cluster), sizes_text(grid.cluster));
  }
  const Dim3 cluster = rules.required_cluster.value_or(grid.cluster);
  constexpr int largest = 16;
  const int most = std::min(largest, rules.most_cluster_blocks.value_or(largest));
  const std::int64_t count = volume_within(cluster, {most, most, most});
  if (count == 0 || count > most) {
    fail<ArgumentError>("{}: a cluster of {} blocks is beyond the limit of 1 to {}{}", name,
                        sizes_text(cluster), most,
                        most < largest ? " that its __launch_bounds__ set" : "");
  }
  const Dim3& blocks = grid.blocks;
  if (blocks.x % cluster.x != 0 || blocks.y % cluster.y != 0 || blocks.z % cluster.z != 0) {
    fail<ArgumentError>("{}: a grid of {} blocks is no multiple of its cluster, {}", name,
                        sizes_text(blocks), sizes_text(cluster));
  }
  plan.cluster = narrowed(cluster);
  if (rules.grid_counts_clusters)
    plan.grid = narrowed({blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z});
}

}  // namespace

GridPlan plan_grid(const Grid& grid, const GridRules& rules, const std::string& name) {
  if (!is_within(grid.blocks, rules.most_blocks)) {
    fail<ArgumentError>("{}: a grid of {} blocks is beyond the limit of {}", name,
                        sizes_text(grid.blocks), sizes_text(rules.most_blocks));
  }
  GridPlan plan = plan_without_clusters(grid, checked_threads(grid.threads, rules, name), rules);
  if (rules.needs_cluster || rules.required_cluster || grid.cluster != Dim3())
    add_cluster(plan, grid, rules, name);
  return plan;
}

GridPlan plan_one_cluster(const Grid& grid, const GridRules& rules, const std::string& name) {
  const Grid one{.blocks = rules.required_cluster.value_or(grid.cluster),
                 .shared_bytes = grid.shared_bytes,
                 .cluster = grid.cluster};
  GridPlan plan = plan_without_clusters(one, checked_threads(grid.threads, rules, name), rules);
  add_cluster(plan, one, rules, name);
  return plan;
}

void check_residency(const Grid& grid, const GridPlan& plan, std::int64_t at_once,
                     const std::string& name) {
  const unsigned in_cluster = plan.cluster_blocks();
  if (in_cluster != 0 && at_once == 0) {
    fail<ArgumentError>(
        "{}: a cluster of {} blocks, each with {} threads and {} bytes of dynamic shared memory, "
        "is "
        "beyond the limit of what this GPU can run together; {} blocks are portable",
        name, in_cluster, plan.block_threads(), plan.shared_bytes, portable_cluster_blocks);
  }
  const std::int64_t most = at_once * std::max(in_cluster, 1U);
  if (grid.cooperative && grid.blocks.x * grid.blocks.y > most / grid.blocks.z) {
    fail<ArgumentError>(
        "{}: a cooperative grid of {} blocks is beyond the limit of {} that can run at once{}",
        name, sizes_text(grid.blocks), most,
        in_cluster > 1 ? fmt::format(", in {} clusters of {}", at_once, in_cluster) : "");
  }
}

}  // namespace kjit::detail
