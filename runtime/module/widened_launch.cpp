#include "runtime/module/widened_launch.hpp"

#include <algorithm>
#include <bit>

#include "runtime/module/packed_view.hpp"

namespace kjit::detail {

[[gnu::hot]] std::int64_t widened_threads(const KernelTraits& traits,
                                          const abi::LaunchContext& launch, const PackingPlan& plan,
                                          const std::byte* buffer) {
  const Widening& widening = traits.widening;
  const int width_bits = std::countr_zero(static_cast<unsigned>(widening.width));
  std::int64_t count =
      widening.is_narrow ? std::min<std::int64_t>(launch.count, 0x7fffffff) : launch.count;
  for (const Widening::Leaf& leaf : widening.leaves) {
    const PackingPlan::Step& step = plan.steps[leaf.index];
    const PackedView array(step, buffer);
    if (array.meets_another(plan, buffer, leaf.is_written)) return 0;
    if (widening.slides) {
      if (array.size() > most_sliding_elements) return 0;
      continue;
    }
    if ((array.address() & ((step.dtype.size() << width_bits) - 1)) != 0) return 0;
    for (int d = 1; d < step.rank; ++d) {
      if (array.extent(d) != launch.extent[d]) return 0;
    }
    count = std::min(count, array.size());
  }
  if (!widening.slides) return count >> width_bits;
  const std::int64_t columns =
      traits.launch_rank > 1 ? launch.extent[traits.launch_rank - 1] : launch.count;
  const std::int64_t rows = traits.launch_rank > 1 ? launch.extent[traits.launch_rank - 2] : 1;
  // The last rows, if they are too few for a thread, run the plain kernel column by column.
  const bool has_rows = rows > std::int64_t{4} * widening.rows || rows % widening.rows == 0;
  const bool suits = has_rows && columns >= std::int64_t{8} * widening.width &&
                     std::max(rows, columns) <= most_sliding_elements;
  return suits ? launch.count >> width_bits : 0;
}

}  // namespace kjit::detail
