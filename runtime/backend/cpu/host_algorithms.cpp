#include "runtime/backend/cpu/host_algorithms.hpp"

#include <array>
#include <cstring>
#include <span>
#include <utility>

#include "runtime/backend/cpu/chunks.hpp"
#include "runtime/backend/cpu/host_sort.hpp"
#include "runtime/plan/number_kinds.hpp"

namespace kjit::detail {
namespace {

/// The workspace has a number of up to this size for each chunk.
constexpr std::size_t partial_bytes = 16;

Chunks chunks_of(const AlgorithmPlan& plan) {
  return {plan.count, 1 << 14, std::numeric_limits<std::int32_t>::max()};
}

/// Combines `at(i)` over [begin, end). Long runs are halved, which keeps a sum's error small, and
/// short ones go through several partial results at once, which vectorises.
template <class Arithmetic, class At>
typename Arithmetic::Wide fold(const Arithmetic& combine, std::int64_t begin, std::int64_t end,
                               const At& at) {
  constexpr std::int64_t lanes = 32;
  if (end - begin > 128 * lanes) {
    const std::int64_t middle = begin + ((end - begin) / 2);
    return combine(fold(combine, begin, middle, at), fold(combine, middle, end, at));
  }
  std::array<typename Arithmetic::Wide, lanes> parts;
  parts.fill(combine.identity());
  for (; begin + lanes <= end; begin += lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane)
      parts[lane] = combine(parts[lane], at(begin + static_cast<std::int64_t>(lane)));
  }
  auto all = combine.identity();
  for (const auto& part : parts) all = combine(all, part);
  for (; begin < end; ++begin) all = combine(all, at(begin));
  return all;
}

template <class Arithmetic, class At>
auto* fold_chunks(const AlgorithmPlan& plan, const Arithmetic& combine, const At& at) {
  auto* parts = reinterpret_cast<typename Arithmetic::Wide*>(plan.workspace);
  chunks_of(plan).for_each([&](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    parts[chunk] = fold(combine, begin, end, at);
  });
  return parts;
}

template <class Arithmetic>
auto elements_of(const Arithmetic& arithmetic, const void* data) {
  return [arithmetic, all = static_cast<const typename Arithmetic::Element*>(data)](
             std::int64_t i) { return arithmetic.widen(all[i]); };
}

template <class Arithmetic, class At>
void reduce_on_host(const AlgorithmPlan& plan, const Arithmetic& combine, const At& at) {
  const auto* parts = fold_chunks(plan, combine, at);
  *static_cast<typename Arithmetic::Element*>(plan.output) = combine.narrow(
      fold(combine, 0, chunks_of(plan).count(), [=](std::int64_t i) { return parts[i]; }));
}

/// Turns each chunk's total into that of those before it, and returns the total of all.
template <class Arithmetic, class Wide>
Wide scan_chunks(const AlgorithmPlan& plan, const Arithmetic& combine, Wide* parts) {
  Wide before = combine.identity();
  for (Wide& part : std::span(parts, static_cast<std::size_t>(chunks_of(plan).count())))
    before = combine(before, std::exchange(part, before));
  return before;
}

template <class T>
void scan_on_host(const AlgorithmPlan& plan, Summing<T> add) {
  const auto at = elements_of(add, plan.input);
  auto* parts = fold_chunks(plan, add, at);
  scan_chunks(plan, add, parts);
  auto* out = static_cast<T*>(plan.output);
  const bool is_inclusive = plan.kind == AlgorithmPlan::Kind::inclusive_scan;
  chunks_of(plan).for_each([=](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    // Apart from what came before, or a large total would swallow each small element.
    auto own = add.identity();
    const auto before = parts[chunk];
    for (std::int64_t i = begin; i < end; ++i) {
      const auto next = add(own, at(i));
      out[i] = add.narrow(add(before, is_inclusive ? next : own));
      own = next;
    }
  });
}

/// With a `Size`, that of the elements is known at compile time, and each moves at once.
template <std::size_t Size, class Flag>
void move_flagged(const AlgorithmPlan& plan, const Flag* flags, const std::uint64_t* starts) {
  const std::size_t size = Size != 0 ? Size : plan.type.size();
  const auto* from = static_cast<const std::byte*>(plan.input);
  chunks_of(plan).for_each([=, &plan](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
    std::byte* to = static_cast<std::byte*>(plan.output) + (starts[chunk] * size);
    // Up to the last that stays, any element may be copied, as a later one overwrites it.
    while (end > begin && flags[end - 1] == 0) --end;
    for (auto i = static_cast<std::size_t>(begin); i < static_cast<std::size_t>(end); ++i) {
      if (Size != 0 || flags[i] != 0) std::memcpy(to, from + (i * size), Size != 0 ? Size : size);
      to += flags[i] != 0 ? size : 0;
    }
  });
}

template <class Flag>
void select_on_host(const AlgorithmPlan& plan) {
  const auto* flags = static_cast<const Flag*>(plan.second);
  const Summing<std::uint64_t> add;
  std::uint64_t* starts = fold_chunks(
      plan, add, [=](std::int64_t i) -> std::uint64_t { return flags[i] != 0 ? 1 : 0; });
  *plan.selected = static_cast<std::int64_t>(scan_chunks(plan, add, starts));
  if (plan.type.size() == 4) return move_flagged<4>(plan, flags, starts);
  plan.type.size() == 8 ? move_flagged<8>(plan, flags, starts)
                        : move_flagged<0>(plan, flags, starts);
}

}  // namespace

std::size_t host_workspace_bytes(const AlgorithmPlan& plan) {
  if (plan.kind == AlgorithmPlan::Kind::sort) return host_sort_workspace_bytes(plan);
  return static_cast<std::size_t>(chunks_of(plan).count()) * partial_bytes;
}

void run_on_host(const AlgorithmPlan& plan) {
  using enum AlgorithmPlan::Kind;
  const DefaultFloatMode mode;
  switch (plan.kind) {
    case sum:
      return with_summing(
          plan.type, [&](auto add) { reduce_on_host(plan, add, elements_of(add, plan.input)); });
    case dot:
      return with_summing(plan.type, [&](auto add) {
        reduce_on_host(plan, add,
                       [x = elements_of(add, plan.input),
                        y = elements_of(add, plan.second)](std::int64_t i) { return x(i) * y(i); });
      });
    case minimum:
    case maximum:
      return with_ordering(plan.type, [&]<class Bits, bool IsReal>(Ordering<Bits, IsReal>) {
        const Bounding<Bits, IsReal> bound(order_facts_of(plan.type), plan.kind == maximum);
        reduce_on_host(plan, bound, elements_of(bound, plan.input));
      });
    case inclusive_scan:
    case exclusive_scan:
      return with_summing(plan.type, [&](auto add) { scan_on_host(plan, add); });
    case select:
      return std::array{select_on_host<std::uint8_t>, select_on_host<std::uint16_t>,
                        select_on_host<std::uint32_t>, select_on_host<std::uint64_t>}
          .at(static_cast<std::size_t>(std::countr_zero(plan.second_bytes)))(plan);
    case sort:
      return sort_on_host(plan);
  }
}

}  // namespace kjit::detail
