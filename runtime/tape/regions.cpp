#include "runtime/tape/regions.hpp"

#include <set>

#include "runtime/array/gradient.hpp"
#include "runtime/module/relocation.hpp"
#include "runtime/tape/byte_set.hpp"
#include "support/numbers.hpp"

namespace kjit::detail {
namespace {

std::vector<Part> blocks_of(const Elements& array) {
  if (array.size == 0) return {};
  if (array.memory) return {{array.memory, array.extent_in_memory(), false}};
  std::vector<Part> blocks = array.parts;
  std::erase_if(
      blocks, [](const Part& part) { return part.is_table || part.bytes.begin == part.bytes.end; });
  return blocks;
}

/// One for each bucket, as a bucket may also be an array with that same gradient.
std::vector<Wanted> by_block(const Wanted& whole) {
  if (whole.array.memory) return {whole};
  const std::vector<Elements> buckets = buckets_of(whole.array);
  const std::vector<Elements> gradients = buckets_of(whole.gradient);
  if (!std::ranges::equal(buckets, gradients, {}, &Elements::size, &Elements::size))
    fail<UnsupportedError>(
        "backward: the gradient of a bucketed array needs buckets of the same sizes; use "
        "enable_grad");
  std::vector<Wanted> parts;
  parts.reserve(buckets.size());
  for (std::size_t i = 0; i < buckets.size(); ++i) parts.push_back({buckets[i], gradients[i]});
  return parts;
}

/// Whether `part` is only a view of `whole`, with the same view of its gradient.
bool is_view_of(const Wanted& part, const Wanted& whole) {
  const auto distance = [](const Wanted& each) {
    return reinterpret_cast<std::uintptr_t>(each.gradient.data()) -
           reinterpret_cast<std::uintptr_t>(each.array.data());
  };
  const Bytes inner = part.array.extent_in_memory();
  const Bytes outer = whole.array.extent_in_memory();
  return whole.array.layout == Layout::contiguous && whole.gradient.layout == Layout::contiguous &&
         distance(part) == distance(whole) && outer.begin <= inner.begin && inner.end <= outer.end;
}

bool is_ordinary_struct(DType type) {
  return type.kind() == DType::Kind::opaque && !type.has_components();
}

}  // namespace

std::vector<Wanted> find_wanted(const std::deque<Step>& steps) {
  std::vector<Wanted> wanted;
  std::set<const ArrayState*> seen;
  ByteSet touched;
  const auto add = [&](const ArrayState& array) {
    const std::shared_ptr<ArrayState> gradient = array.gradient();
    if (gradient && array.size > 0 && (may_hold_reals(array.dtype) || is_fp8(array.dtype)) &&
        seen.insert(&array).second)
      wanted.push_back({array, *gradient});
  };
  for (const Step& step : steps) {
    for (const Touch& touch : step.touches) {
      add(*touch.array);
      touch.for_each_part([&](const PartView& part, ArrayUse) { touched.add(part.bytes); });
    }
  }
  for (const AnyArray& array : arrays_given_gradients()) {
    if (std::ranges::any_of(blocks_of(state_of(array)),
                            [&](const Part& part) { return touched.overlaps(part.bytes); }))
      add(state_of(array));
  }
  return wanted;
}

Regions::Regions(const std::deque<Step>& steps, std::vector<Wanted> wanted) {
  // Of those that begin at one address, only the longest matters.
  std::map<std::uintptr_t, std::pair<const Elements*, Part>> blocks;
  const auto add = [&](const Elements& array) {
    for (const Part& part : blocks_of(array)) {
      auto& known = blocks.try_emplace(part.bytes.begin, &array, part).first->second;
      if (part.bytes.end > known.second.bytes.end) known = {&array, part};
    }
  };
  for (const Step& step : steps) {
    for (const Touch& touch : step.touches) add(*touch.array);
  }
  for (const Wanted& each : wanted) add(each.array);
  for (const auto& [begin, block] : blocks) {
    const auto& [model, part] = block;
    if (all_.empty() || all_.back().bytes.extent_in_memory().end <= begin) {
      all_.push_back({bytes_within(*model, part.memory, part.bytes)});
    } else {
      Elements& last = all_.back().bytes;
      const Bytes before = last.extent_in_memory();
      last = bytes_within(last, last.memory, {before.begin, std::max(before.end, part.bytes.end)});
    }
  }
  add_wanted(std::move(wanted));
  find_structs(steps);
}

void Regions::add_wanted(std::vector<Wanted> wanted) {
  // The largest come first, so that their views are recognised.
  std::ranges::sort(wanted, std::greater(), [](const Wanted& each) { return each.array.bytes(); });
  for (const Wanted& whole : wanted) {
    for (const Wanted& each : by_block(whole)) {
      for (Region* region : of(each.array)) {
        region->varies_from = 0;
        if (std::ranges::none_of(region->wanted,
                                 [&](const Wanted& known) { return is_view_of(each, known); }))
          region->wanted.push_back(each);
      }
    }
  }
}

Region* Regions::holding(Bytes bytes) {
  const auto next = std::ranges::upper_bound(all_, bytes.begin, {}, [](const Region& each) {
    return each.bytes.extent_in_memory().begin;
  });
  return next != all_.begin() && bytes.end <= std::prev(next)->bytes.extent_in_memory().end
             ? &*std::prev(next)
             : nullptr;
}

std::vector<Region*> Regions::of(const Elements& array) {
  std::vector<Region*> found;
  for (const Part& part : blocks_of(array)) {
    if (Region* region = holding(part.bytes)) found.push_back(region);
  }
  return found;
}

const MemberMap* Regions::find_struct(const Elements& array) {
  for (const Part& part : blocks_of(array)) {
    const MemberMap* near = nullptr;
    for (const auto& [bytes, members] : holding(part.bytes)->structs) {
      if (members->size() != array.dtype.size()) continue;
      if (bytes.begin < part.bytes.end && part.bytes.begin < bytes.end) return members;
      near = members;
    }
    if (near != nullptr) return near;
  }
  return nullptr;
}

bool Regions::note_struct(const Elements& array, const MemberMap* members) {
  if (members == nullptr || members->empty() || !is_ordinary_struct(array.dtype)) return false;
  bool is_new = false;
  for (const Part& part : blocks_of(array)) {
    auto& structs = holding(part.bytes)->structs;
    if (std::ranges::any_of(structs, [&](const auto& known) { return *known.second == *members; }))
      continue;
    structs.emplace_back(part.bytes, members);
    is_new = true;
  }
  return is_new;
}

void Regions::find_structs(const std::deque<Step>& steps) {
  std::set<std::pair<ModuleState*, DeviceState*>> with_variables;
  for (const Step& step : steps) {
    if (step.kind != Step::Kind::launch) continue;
    const RecordedLaunch& launch = *step.launch;
    const KernelInterface& kernel = launch.kernel->interface(*launch.device);
    for (const Touch& touch : step.touches) {
      const auto leaf = static_cast<std::size_t>(touch.leaf);
      if (leaf < kernel.members.size()) note_struct(*touch.array, &kernel.members[leaf]);
    }
    if (!kernel.uses_variables ||
        !with_variables.emplace(launch.module.get(), launch.device).second)
      continue;
    for (const HeldVariable& each : launch.module->held_variables(*launch.device))
      note_struct(each.elements, &each.declared->members);
  }
  // A copy has one type at both ends.
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const Step& step : steps) {
      if (step.kind != Step::Kind::copy || !is_ordinary_struct(step.touches[0].array->dtype))
        continue;
      const Elements& from = *step.touches[0].array;
      const Elements& to = *step.touches[1].array;
      has_changed |= note_struct(to, find_struct(from));
      has_changed |= note_struct(from, find_struct(to));
    }
  }
}

MemberMap Regions::members_of(const Elements& array) {
  if (!is_ordinary_struct(array.dtype)) return members_in(array.dtype);
  if (const MemberMap* members = find_struct(array)) return *members;
  fail<UnsupportedError>(
      "backward: no dialect kernel on the tape takes this {}, so its members are not known; "
      "reinterpret it as numbers",
      array.describe());
}

}  // namespace kjit::detail
