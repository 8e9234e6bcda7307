#include "runtime/module/reducing_launch.hpp"

#include <algorithm>

#include "runtime/module/packed_view.hpp"

namespace kjit::detail {

std::optional<Tables> plan_reductions(std::span<const Reduction> reductions, std::int64_t count,
                                      bool is_gpu, const PackingPlan& plan,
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
    const PackedView target(plan, reduction.leaf, buffer);
    const auto bytes = static_cast<std::int64_t>((target.end - target.begin + 15) / 16 * 16);
    if (reduction.may_have_table && bytes <= room - tables.bytes &&
        target.size <= count / least_threads_an_element)
      tables = {tables.kept | (1U << i), tables.bytes + bytes};
    gains |= reduction.gain == Reduction::Gain::always ||
             (reduction.gain == Reduction::Gain::with_many_blocks &&
              (!is_gpu || count > many_threads));
  }
  const auto is_exposed = [&](const Reduction& reduction) {
    return PackedView(plan, reduction.leaf, buffer).meets_another(plan, buffer, true);
  };
  if ((!gains && tables.kept == 0) || std::ranges::any_of(reductions, is_exposed))
    return std::nullopt;
  return tables;
}

std::int64_t SweepRoom::blocks(const Tables& tables, std::int64_t count, bool is_widened) const {
  const std::int64_t each =
      std::clamp<std::int64_t>((block_bytes + table_bytes) / (block_bytes + tables.bytes), 1,
                               std::max(blocks_per_multiprocessor, 1));
  const std::int64_t resident = each * multiprocessors;
  if (tables.bytes != 0)
    return std::clamp<std::int64_t>(count / tables.bytes, multiprocessors, resident);
  // Any other kernel may have more work for some blocks than for others, and later ones even it out.
  constexpr int waves = 4;
  return is_widened ? resident : waves * resident;
}

}  // namespace kjit::detail
