#include "runtime/plan/copy_plans.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace kjit::detail {
namespace {

/// The dimension whose steps are the shortest; -1 if none moves at all.
int fastest_dimension(const Walk& walk) {
  int fastest = -1;
  for (int d = 0; d < walk.rank; ++d) {
    const Axis& axis = walk.array.axes[d];
    if (axis.extent < 2 || axis.stride == 0) continue;
    if (fastest < 0 || std::abs(axis.stride) <= std::abs(walk.array.axes[fastest].stride))
      fastest = d;
  }
  return fastest;
}

}  // namespace

std::optional<TransposePlan> plan_transpose(const CopyPlan& copy) {
  const Walk& to = copy.destination;
  const Walk& from = copy.source;
  const auto is_plain = [](const Walk& walk) {
    return walk.array.bucket_count == 0 && !has_byte_strides(walk) &&
           std::ranges::none_of(axes(walk), is_indexed);
  };
  if (copy.count == 0 || copy.word_bytes != from.element_bytes || !is_plain(to) ||
      !is_plain(from) || could_mix_sources(copy))
    return std::nullopt;
  const int written = fastest_dimension(to);
  const int read = fastest_dimension(from);
  constexpr int most_dimensions = 4;  // Two that are tiled, and two of batches.
  if (written < 0 || read < 0 || written == read || to.rank > most_dimensions) return std::nullopt;

  const std::int64_t side = tile_side(copy.word_bytes);
  TransposePlan plan{};
  std::int64_t tiles = 1;
  for (int d = 0; d < to.rank; ++d) {
    const std::int64_t extent = to.array.axes[d].extent;
    const bool is_tiled = d == written || d == read;
    const std::int64_t along = is_tiled ? ((extent - 1) / side) + 1 : extent;
    tiles *= along;
    if (!is_tiled) plan.outer_batch = plan.inner_batch;
    (is_tiled ? (d == read ? plan.read : plan.written) : plan.inner_batch) = {
        extent, to.array.axes[d].stride, from.array.axes[d].stride, static_cast<unsigned>(along)};
  }
  // A grid has no more blocks than this; and tiles that are nearly empty leave most threads idle.
  if (tiles > std::numeric_limits<int>::max() || copy.count < tiles * side * side / 8)
    return std::nullopt;
  plan.destination = to.array.data;
  plan.source = from.array.data;
  plan.tiles = static_cast<unsigned>(tiles);
  plan.element_bytes = copy.word_bytes;
  return plan;
}

bool may_repeat(const Walk& walk) {
  if (is_empty(walk)) return false;
  Walk sorted = walk;
  std::ranges::sort(axes(sorted), {}, [](const Axis& axis) { return std::abs(axis.stride); });
  std::int64_t covered = walk.element_bytes;  // By the dimensions with shorter steps.
  for (const Axis& axis : axes(sorted)) {
    if (axis.extent == 1) continue;
    const std::int64_t step = std::abs(axis.stride) * stride_unit(walk);
    if (is_indexed(axis) || step < covered) return true;
    covered += step * (axis.extent - 1);
  }
  return false;
}

bool could_mix_sources(const CopyPlan& copy) {
  constexpr int widest_whole_store = 8;
  return copy.may_repeat &&
         copy.source.element_bytes > std::min(copy.word_bytes, widest_whole_store);
}

bool is_contiguous_fill(const FillPlan& plan) {
  return plan.size == plan.destination.element_bytes &&
         layout_of(plan.destination) == Layout::contiguous;
}

}  // namespace kjit::detail
