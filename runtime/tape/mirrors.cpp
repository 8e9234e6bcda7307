#include "runtime/tape/mirrors.hpp"

#include "runtime/tape/accumulate.hpp"
#include "runtime/tape/saving.hpp"

namespace kjit::detail {

Mirrors::Mirrors(Regions& regions, bool are_seeds) : regions_(&regions), are_seeds_(are_seeds) {
  for (const Region& region : regions.all()) {
    if (!are_seeds || !region.is_written || can_serve_itself(region)) continue;
    for (const Wanted& each : region.wanted)
      move_gradient(of(each.array), each.gradient, regions.members_of(each.array));
  }
}

/// Going back over a write clears a gradient, which must not happen to a sum so far.
bool Mirrors::can_serve_itself(const Region& region) const {
  if (region.wanted.size() != 1 || (region.is_written && !are_seeds_)) return false;
  const auto& [array, gradient] = region.wanted.front();
  return array.layout == Layout::contiguous && gradient.layout == Layout::contiguous &&
         array.bytes() == region.bytes.bytes() && array.is_pinned == gradient.is_pinned;
}

const Move& Mirrors::mirror_of(const Region& region) {
  if (const auto known = made_.find(&region); known != made_.end()) return known->second;
  const bool is_own = can_serve_itself(region);
  Move mirror{region.bytes.extent_in_memory(),
              is_own ? region.wanted.front().gradient : room_like(region.bytes)};
  if (!is_own) zero_on_tape(mirror.to);
  return made_.emplace(&region, std::move(mirror)).first->second;
}

Elements Mirrors::of(const Elements& array) {
  std::vector<Move> moves;
  for (const Region* region : regions_->of(array)) moves.push_back(mirror_of(*region));
  return relocated(array, moves);
}

void Mirrors::deliver() {
  for (const auto& [region, mirror] : made_) {
    if (can_serve_itself(*region)) continue;
    // Moving clears the mirror, so views of one gradient that overlap get each number once. Views
    // with gradients of their own each get it all.
    std::map<const Allocation*, std::vector<const Wanted*>> by_memory;
    for (const Wanted& each : region->wanted)
      by_memory[each.gradient.memory.get()].push_back(&each);
    Undo whole;
    if (by_memory.size() > 1) whole.keep(mirror.to);
    for (const auto& [memory, views] : by_memory) {
      whole.undo();
      for (const Wanted* each : views)
        move_gradient(each->gradient, of(each->array), regions_->members_of(each->array));
    }
  }
}

}  // namespace kjit::detail
