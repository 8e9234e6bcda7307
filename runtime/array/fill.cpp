#include <algorithm>
#include <cstring>

#include "runtime/array/copy.hpp"
#include "runtime/backend/cpu/host_loops.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"
#include "runtime/stream/route.hpp"

namespace kjit {
namespace detail {
namespace {

/// An element's bytes; empty for zeros.
using Pattern = std::span<const std::byte>;

/// The shortest start of `element`, of 1, 2 or 4 bytes, that repeats to make all of a contiguous
/// array; empty if there is none.
Pattern short_pattern(const Elements& array, Pattern element) {
  static constexpr std::byte zero{};
  if (array.layout != Layout::contiguous) return {};
  if (element.empty()) return {&zero, 1};
  for (std::size_t size = 1; size <= 4 && size <= static_cast<std::size_t>(word_bytes(array));
       size *= 2) {
    if (std::equal(element.begin() + static_cast<std::ptrdiff_t>(size), element.end(),
                   element.begin()))
      return element.first(size);
  }
  return {};
}

std::vector<FillPlan> plan_fill(const Elements& array, Pattern element, IndexFault* fault) {
  FillPlan plan{.destination = array.walk,
                .count = array.size,
                .word_bytes = word_bytes(array),
                .fault = fault};
  collapse(plan.destination, plan.destination);
  std::vector<FillPlan> plans;
  for (; plan.offset < array.walk.element_bytes; plan.offset += FillPlan::capacity) {
    plan.size = static_cast<int>(
        std::min<std::int64_t>(FillPlan::capacity, array.walk.element_bytes - plan.offset));
    if (!element.empty())
      std::memcpy(plan.pattern, element.data() + plan.offset, static_cast<std::size_t>(plan.size));
    plans.push_back(plan);
  }
  return plans;
}

/// False, with nothing done, unless the stream's own device can set the array with one short
/// pattern.
[[gnu::always_inline]] inline bool set_if_simple(StreamState& stream, const Elements& array,
                                                 Pattern element) {
  const Pattern pattern =
      array.device == &stream.device() ? short_pattern(array, element) : Pattern();
  if (pattern.empty()) return false;
  const Need need{array.memory.get(), true};
  stream.submit({&need, 1}, [&](Queue& queue, Capture*) {
    queue.set(array.data(), pattern, array.bytes() >> (pattern.size() / 2));
  });
  return true;
}

void fill_on(StreamState& given, const Elements& array, Pattern element, IndexFault* fault) {
  if (holds_its_indices(array))
    return fill_on(given, with_indices_copied(array, given), element, fault);
  Needs needs;
  add_needs(needs, array, true);

  const Route route(given);
  if (!array.device->is_cuda() && given.device().is_cuda()) {
    return route.on_host(
        needs.items(), array.is_pinned,
        [plans = plan_fill(array, element, fault)] { std::ranges::for_each(plans, fill_on_host); });
  }
  route.on(*array.device, [&](StreamState& stream) {
    if (set_if_simple(stream, array, element)) return;
    for (const FillPlan& plan : plan_fill(array, element, fault)) {
      stream.submit(needs.items(), [&](Queue& queue, Capture*) { queue.fill(plan); });
    }
  });
}

[[gnu::hot]] void fill(const AnyArray& handle, Pattern element, const Stream* stream) {
  const Elements& array = writable_state_of(handle, "fill");
  if (array.size == 0) return;
  if (Recorder* recorder = RecorderScope::current()) [[unlikely]] {
    // A later run goes to the current stream.
    recorder->perform(
        {Operation::Kind::fill,
         "a fill",
         {},
         {handle},
         [handle, bytes = std::vector(element.begin(), element.end()), stream]() mutable {
           fill(handle, bytes, std::exchange(stream, nullptr));
           return AnyArray();
         }});
    return;
  }
  StreamState& given = state_of(stream != nullptr ? *stream : this_stream(*array.device));
  if (set_if_simple(given, array, element)) return;
  on_capable_stream(given, *array.device, [&](StreamState& chosen) {
    with_index_check(array, nullptr, chosen,
                     [&](IndexFault* fault) { fill_on(chosen, array, element, fault); });
  });
  if (ends_in_call(array, given)) throw_failure_in({&array});
}

Pattern one_element(const AnyArray& array, Pattern element) {
  const DType type = state_of(array).dtype;
  if (element.size() != type.size())
    fail<ArgumentError>("one {} has {} bytes, got {}", type.name(), type.size(), element.size());
  return element;
}

}  // namespace
}  // namespace detail

void AnyArray::zero() const { detail::fill(*this, {}, nullptr); }
void AnyArray::zero(const Stream& stream) const { detail::fill(*this, {}, &stream); }

void AnyArray::fill_bytes(std::span<const std::byte> element) const {
  detail::fill(*this, detail::one_element(*this, element), nullptr);
}

void AnyArray::fill_bytes(std::span<const std::byte> element, const Stream& stream) const {
  detail::fill(*this, detail::one_element(*this, element), &stream);
}

}  // namespace kjit
