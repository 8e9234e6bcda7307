#include "runtime/backend/cpu/host_loops.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "runtime/backend/cpu/thread_pool.hpp"
#include "runtime/plan/copy_plans.hpp"

namespace kjit::detail {
namespace {

/// Less than this is not worth waking another core for.
constexpr std::int64_t grain_bytes = std::int64_t{256} << 10;

const abi::Axis& last_axis(const Walk& walk) { return walk.array.axes[walk.rank - 1]; }

/// Whether the elements of a row are evenly spaced.
bool has_plain_rows(const Walk& walk) {
  return walk.array.bucket_count == 0 && last_axis(walk).index == nullptr;
}

std::int64_t step_of(const Walk& walk) { return last_axis(walk).stride * stride_unit(walk); }

/// Calls `run(ordinal, length)` for runs of evenly spaced elements: rows if `by_rows`, else each
/// alone. With `in_order`, one thread makes all the calls.
template <class Run>
void for_each_run(const Walk& walk, std::int64_t count, bool by_rows, bool in_order, Run run) {
  const std::int64_t row = by_rows ? last_axis(walk).extent : 1;
  parallel_for(count, in_order ? count : (grain_bytes / walk.element_bytes) + 1,
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t length = 0; begin < end; begin += length) {
                   length = std::min(end - begin, row - (begin % row));
                   run(begin, length);
                 }
               });
}

/// With a size known at compile time, each memcpy is one move. Only `in_bulk` may an element be
/// moved in other pieces than that.
void copy_run(char* to, std::int64_t to_step, const char* from, std::int64_t from_step,
              std::int64_t length, std::int64_t size, bool in_bulk) {
  const auto loop = [&](auto bytes) {
    for (std::int64_t i = 0; i < length; ++i)
      std::memcpy(to + (i * to_step), from + (i * from_step), bytes);
  };
  if (in_bulk && to_step == size && from_step == size) {
    std::memcpy(to, from, static_cast<std::size_t>(length * size));
    return;
  }
  switch (size) {
    case 1:
      return loop(std::integral_constant<std::size_t, 1>());
    case 2:
      return loop(std::integral_constant<std::size_t, 2>());
    case 4:
      return loop(std::integral_constant<std::size_t, 4>());
    case 8:
      return loop(std::integral_constant<std::size_t, 8>());
    default:
      return loop(static_cast<std::size_t>(size));
  }
}

}  // namespace

void copy_on_host(const CopyPlan& plan) {
  const bool by_rows = has_plain_rows(plan.destination) && has_plain_rows(plan.source);
  const bool in_order = could_mix_sources(plan);
  for_each_run(plan.destination, plan.count, by_rows, in_order,
               [&](std::int64_t ordinal, std::int64_t length) {
                 char* to = address_of(plan.destination, ordinal, plan.fault);
                 const char* from = address_of(plan.source, ordinal, plan.fault);
                 if (to != nullptr && from != nullptr)
                   copy_run(to, step_of(plan.destination), from, step_of(plan.source), length,
                            plan.source.element_bytes, in_order || !plan.may_repeat);
               });
}

void fill_on_host(const FillPlan& plan) {
  for_each_run(plan.destination, plan.count, has_plain_rows(plan.destination), false,
               [&](std::int64_t ordinal, std::int64_t length) {
                 char* to = address_of(plan.destination, ordinal, plan.fault);
                 if (to != nullptr)
                   copy_run(to + plan.offset, step_of(plan.destination),
                            reinterpret_cast<const char*>(plan.pattern), 0, length, plan.size,
                            true);
               });
}

void accumulate_on_host(const AccumulatePlan& plan) {
  for_each_run(plan.destination, plan.count, false, plan.may_repeat,
               [&](std::int64_t ordinal, std::int64_t) {
                 for (std::int64_t i = 0; i < plan.length; ++i)
                   accumulate_number<OwnMemory>(plan, ordinal, i);
               });
}

void copy_bytes_on_host(void* destination, const void* source, std::size_t bytes) {
  parallel_for(static_cast<std::int64_t>(bytes), grain_bytes,
               [&](std::int64_t begin, std::int64_t end) {
                 std::memcpy(static_cast<char*>(destination) + begin,
                             static_cast<const char*>(source) + begin,
                             static_cast<std::size_t>(end - begin));
               });
}

void set_bytes_on_host(void* destination, std::byte value, std::size_t bytes) {
  parallel_for(static_cast<std::int64_t>(bytes), grain_bytes,
               [&](std::int64_t begin, std::int64_t end) {
                 std::memset(static_cast<char*>(destination) + begin, static_cast<int>(value),
                             static_cast<std::size_t>(end - begin));
               });
}

}  // namespace kjit::detail
