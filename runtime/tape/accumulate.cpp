#include "runtime/tape/accumulate.hpp"

#include "runtime/array/copy.hpp"
#include "runtime/array/repeats.hpp"
#include "runtime/backend/cpu/host_loops.hpp"
#include "runtime/stream/route.hpp"
#include "runtime/tape/step.hpp"

namespace kjit::detail {
namespace {

void accumulate(const Elements& to, const Elements& from, const Elements* factor,
                const MemberMap& members, bool takes) {
  if (to.size == 0) return;
  AccumulatePlan plan{.destination = to.walk,
                      .source = from.walk,
                      .factor = factor != nullptr ? factor->walk : Walk{},
                      .count = to.size,
                      .takes = takes,
                      .may_repeat = may_repeat(to) || (takes && may_repeat(from))};
  if (factor == nullptr) collapse(plan.destination, plan.source);
  Needs needs;
  add_needs(needs, to, true);
  add_needs(needs, from, takes);
  if (factor != nullptr) add_needs(needs, *factor, false);
  const Stream held_stream = tape_stream(*to.device);
  StreamState& stream = state_of(held_stream);
  const auto is_indexed = [](const Elements* array) {
    return array != nullptr && array->layout == Layout::indexed;
  };
  with_index_check(to, is_indexed(factor) ? factor : &from, stream, [&](IndexFault* fault) {
    plan.fault = fault;
    for (std::size_t at = 0, end = 0; at < members.size(); at = end) {
      end = std::min(members.find_first_not_of(members[at], at), members.size());
      const auto* letter = std::ranges::find(member::reals, members[at]);
      if (letter == member::reals.end()) continue;
      plan.number = static_cast<AccumulatePlan::Number>(letter - member::reals.begin());
      plan.offset = static_cast<std::int64_t>(at);
      plan.length = static_cast<std::int64_t>((end - at) / real_type_of(*letter).size());
      if (&stream.device() == to.device) {
        stream.submit(needs.items(), [&](Queue& queue, Capture*) { queue.accumulate(plan); });
      } else {
        Route(stream).on_host(needs.items(), true, [plan] { accumulate_on_host(plan); });
      }
    }
  });
}

}  // namespace

void zero_on_tape(const Elements& array) { make_array(array).zero(tape_stream(*array.device)); }

Elements zeros_like(const Elements& model) {
  Elements zeros = tape_array(*model.device, model.is_pinned, model.dtype, model.shape);
  zero_on_tape(zeros);
  return zeros;
}

void move_gradient(const Elements& to, const Elements& from, const MemberMap& members) {
  if (to.device == from.device && !overlaps(to, from))
    return accumulate(to, from, nullptr, members, true);
  Elements taken = zeros_like(from);
  accumulate(taken, from, nullptr, members, true);
  if (to.device != from.device) {
    const Elements landed = tape_array(*to.device, to.is_pinned, from.dtype, from.shape);
    copy_elements(landed, taken,
                  state_of(tape_stream(to.device->is_cuda() ? *to.device : *from.device)));
    taken = landed;
  }
  accumulate(to, taken, nullptr, members, false);
}

void spread_gradient(const Elements& to, const Elements& scalar, const Elements* factor) {
  Elements spread = scalar;
  Walk walk{scalar.walk.element_bytes, to.walk.rank, {scalar.data()}};
  for (int d = 0; d < walk.rank; ++d) walk.array.axes[d].extent = to.walk.array.axes[d].extent;
  spread.arrange(walk);
  accumulate(to, spread, factor, members_in(to.dtype), false);
}

}  // namespace kjit::detail
