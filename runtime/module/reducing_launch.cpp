#include "runtime/module/reducing_launch.hpp"

#include <algorithm>

#include "runtime/module/packed_view.hpp"

namespace kjit::detail {

[[gnu::hot]] std::optional<Tables> plan_reductions(std::span<const Reduction> reductions,
                                                   std::int64_t count, bool is_gpu,
                                                   const PackingPlan& plan,
                                                   const std::byte* buffer) {
  // Clearing and flushing a table must be little beside the work.
  constexpr std::int64_t least_threads_an_element = 32;
  // Below this, a GPU does an atomic for each block while the others still work.
  constexpr std::int64_t many_threads = std::int64_t{1} << 21;
  const std::int64_t room = is_gpu ? gpu_table_bytes : cpu_table_bytes;
  Tables tables;
  bool gains = false;
  for (std::size_t i = 0; i < reductions.size(); ++i) {
    const Reduction& reduction = reductions[i];
    const PackedView target(plan.steps[reduction.leaf], buffer);
    if (target.meets_another(plan, buffer, true)) return std::nullopt;
    const auto bytes = static_cast<std::int64_t>((target.bytes() + 15) / 16 * 16);
    if (reduction.may_have_table && bytes <= room - tables.bytes &&
        target.size() <= count / least_threads_an_element)
      tables = {tables.kept | (1U << i), tables.bytes + bytes};
    gains |=
        reduction.gain == Reduction::Gain::always ||
        (reduction.gain == Reduction::Gain::with_many_blocks && (!is_gpu || count > many_threads));
  }
  if (!gains && tables.kept == 0) return std::nullopt;
  return tables;
}

[[gnu::hot]] std::int64_t SweepRoom::blocks(const Tables& tables, std::int64_t count,
                                            bool is_widened) const {
  // Any other kernel may have more work for some blocks than for others, and later ones even it
  // out.
  constexpr int waves = 4;
  if (tables.bytes == 0)
    return std::int64_t{is_widened ? 1 : waves} * blocks_per_multiprocessor * multiprocessors;
  const std::int64_t each = std::min<std::int64_t>(
      (block_bytes + table_bytes) / (block_bytes + tables.bytes), blocks_per_multiprocessor);
  return std::clamp<std::int64_t>(count / tables.bytes, multiprocessors, each * multiprocessors);
}

}  // namespace kjit::detail
