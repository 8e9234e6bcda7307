// A radix sort. For each digit, every chunk counts its keys, and then moves them to their places.

#include "runtime/backend/cpu/host_sort.hpp"

#include <array>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include "runtime/backend/cpu/chunks.hpp"
#include "runtime/backend/cpu/host_loops.hpp"
#include "runtime/plan/number_kinds.hpp"

namespace kjit::detail {
namespace {

using DigitCounts = std::array<std::int64_t, digit_count>;

struct SortSpace {
  explicit SortSpace(const AlgorithmPlan& plan)
      : chunks(plan.count, 1 << 15, 256),
        parts(plan.workspace),
        counts(parts.take<DigitCounts>(chunks.count())),
        keys(parts.take<std::byte>(plan.count * static_cast<std::int64_t>(plan.type.size()))),
        values(parts.take<std::byte>(plan.count * static_cast<std::int64_t>(plan.second_bytes))) {}

  Chunks chunks;
  WorkspaceParts parts;
  DigitCounts* counts;
  void* keys;
  void* values;
};

/// Turns the counts into where each chunk's first key of each digit goes. False if all keys have
/// one digit, and so would stay where they are.
bool place_digits(const SortSpace& space, std::int64_t all) {
  std::int64_t next = 0;
  for (std::size_t digit = 0; digit < digit_count; ++digit) {
    const std::int64_t first = next;
    for (DigitCounts& counts :
         std::span(space.counts, static_cast<std::size_t>(space.chunks.count())))
      next += std::exchange(counts[digit], next);
    if (next - first == all) return false;
  }
  return true;
}

/// Each digit costs as much as a few hundred keys do.
template <class Bits, bool IsReal, class Value>
void sort_by_insertion(Ordering<Bits, IsReal> ordering, Bits* keys, Value* values,
                       std::int64_t count) {
  const auto rank = [&](std::int64_t i) { return ordering.rank_of(ordering.key_of(keys[i])); };
  for (std::int64_t next = 1; next < count; ++next) {
    for (std::int64_t i = next; i > 0 && rank(i) < rank(i - 1); --i) {
      std::swap(keys[i], keys[i - 1]);
      if (values != nullptr) std::swap(values[i], values[i - 1]);
    }
  }
}

template <class Value, class Bits, bool IsReal>
void sort_by_digits(const AlgorithmPlan& plan, Ordering<Bits, IsReal> ordering) {
  const SortSpace space(plan);
  auto* keys = static_cast<Bits*>(plan.output);
  auto* values = static_cast<Value*>(plan.second);
  if (plan.numbers_values) std::iota(values, values + plan.count, Value{0});
  if (plan.count <= 32) return sort_by_insertion(ordering, keys, values, plan.count);
  auto* other_keys = static_cast<Bits*>(space.keys);
  auto* other_values = values != nullptr ? static_cast<Value*>(space.values) : nullptr;
  for (unsigned shift = 0; shift < 8 * sizeof(Bits); shift += digit_bits) {
    const auto digit_of = [=](Bits bits) {
      return static_cast<std::uint8_t>(ordering.rank_of(ordering.key_of(bits)) >> shift);
    };
    space.chunks.for_each([=, &space](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
      DigitCounts counts{};
      for (std::int64_t i = begin; i < end; ++i) ++counts[digit_of(keys[i])];
      space.counts[chunk] = counts;
    });
    if (!place_digits(space, plan.count)) continue;
    space.chunks.for_each([=, &space](std::int64_t chunk, std::int64_t begin, std::int64_t end) {
      DigitCounts next = space.counts[chunk];
      for (std::int64_t i = begin; i < end; ++i) {
        const Bits bits = keys[i];
        const std::int64_t to = next[digit_of(bits)]++;
        other_keys[to] = bits;
        if (values != nullptr) other_values[to] = values[i];
      }
    });
    std::swap(keys, other_keys);
    std::swap(values, other_values);
  }
  if (keys == plan.output) return;
  const auto count = static_cast<std::size_t>(plan.count);
  copy_bytes_on_host(other_keys, keys, count * sizeof(Bits));
  if (values != nullptr) copy_bytes_on_host(other_values, values, count * sizeof(Value));
}

}  // namespace

std::size_t host_sort_workspace_bytes(const AlgorithmPlan& plan) {
  return SortSpace(plan).parts.bytes();
}

void sort_on_host(const AlgorithmPlan& plan) {
  with_ordering(plan.type, [&](auto ordering) {
    plan.second_bytes == 8 ? sort_by_digits<std::uint64_t>(plan, ordering)
                           : sort_by_digits<std::uint32_t>(plan, ordering);
  });
}

}  // namespace kjit::detail
