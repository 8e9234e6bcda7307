#include "runtime/array/repeats.hpp"

#include <algorithm>
#include <bit>

#include "runtime/plan/copy_plans.hpp"

namespace kjit::detail {

bool may_repeat(const Elements& array) {
  if (array.layout == Layout::contiguous) return false;
  if (may_repeat(array.walk)) return true;
  SmallList<Bytes, 16> buckets;
  for (const Part& part : array.parts) {
    if (!part.is_table && part.bytes.begin != part.bytes.end) buckets.push_back(part.bytes);
  }
  std::ranges::sort(buckets.items(), {}, &Bytes::begin);
  const auto overlap = [](const Bytes& low, const Bytes& high) { return high.begin < low.end; };
  return std::ranges::adjacent_find(buckets.items(), overlap) != buckets.items().end();
}

void submit_copy(StreamState& stream, const CopyPlan& plan, Needs& needs) {
  if (!stream.device().is_cuda() || !could_mix_sources(plan))
    return stream.submit(needs.items(), [&](Queue& queue, Capture*) { queue.copy(plan); });

  // The copy goes in rounds, which keeps the table small enough for a GPU's cache.
  const std::int64_t round = std::min<std::int64_t>(plan.count, 1 << 20);
  const std::size_t slots = std::bit_ceil(static_cast<std::size_t>(2 * round));
  const auto table = allocate(stream, slots * sizeof(Claims::Slot), Purpose::internal);
  needs.push_back({table.get(), true});
  stream.submit(needs.items(), [&](Queue& queue, Capture*) {
    static constexpr std::byte zero{};
    CopyPlan part = plan;
    for (std::int64_t first = 0; first < plan.count; first += round) {
      part.count = std::min(round, plan.count - first);
      part.claims = {static_cast<Claims::Slot*>(table->data()), std::countr_zero(slots), first};
      queue.set(table->data(), {&zero, 1}, table->bytes());
      queue.copy(part);
    }
  });
}

}  // namespace kjit::detail
