#include "runtime/module/widened_launch.hpp"

#include <algorithm>

#include "runtime/module/packed_view.hpp"

namespace kjit::detail {

std::int64_t widened_threads(const KernelTraits& traits, const abi::LaunchContext& launch,
                             const PackingPlan& plan, const std::byte* buffer) {
  const Widening& widening = traits.widening;
  std::int64_t count =
      widening.is_narrow ? std::min<std::int64_t>(launch.count, 0x7fffffff) : launch.count;
  for (const Widening::Leaf& leaf : widening.leaves) {
    const PackedView array(plan, leaf.index, buffer);
    if (array.meets_another(plan, buffer, leaf.is_written)) return 0;
    if (widening.slides && array.size > most_sliding_elements) return 0;
    if (widening.slides) continue;
    if (array.begin % (array.step->dtype.size() * static_cast<std::size_t>(widening.width)) != 0 ||
        !std::equal(array.dense.shape + 1, array.dense.shape + array.step->rank, launch.extent + 1))
      return 0;
    count = std::min(count, array.size);
  }
  if (!widening.slides) return count / widening.width;
  const std::int64_t columns =
      traits.launch_rank > 1 ? launch.extent[traits.launch_rank - 1] : launch.count;
  const std::int64_t rows = traits.launch_rank > 1 ? launch.extent[traits.launch_rank - 2] : 1;
  // A last row without a partner runs the plain kernel, column by column.
  const bool has_rows = rows % widening.rows == 0 || rows > std::int64_t{4} * widening.rows;
  const bool suits = has_rows && columns >= std::int64_t{8} * widening.width &&
                     std::max(rows, columns) <= most_sliding_elements;
  return suits ? launch.count / widening.width : 0;
}

}  // namespace kjit::detail
