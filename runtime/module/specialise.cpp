// Variants of a kernel that have some of its arguments compiled in.

#include <algorithm>

#include "runtime/module/module_state.hpp"
#include "support/log.hpp"

namespace kjit::detail {

const KernelState::Entry* KernelState::specialised(OnDevice& here, const PackingPlan& plan,
                                                   std::span<const ArgumentRef> leaves,
                                                   const std::byte* buffer) {
  const auto bytes_of = [&](std::size_t leaf) {
    return std::string_view(reinterpret_cast<const char*>(buffer) + plan.steps[leaf].offset,
                            plan.steps[leaf].dtype.size());
  };
  const auto is_constant = [&](std::size_t leaf) {
    return leaves[leaf].kind == ArgumentRef::Kind::constant;
  };
  const auto count = static_cast<std::size_t>(
      std::ranges::count(leaves, ArgumentRef::Kind::constant, &ArgumentRef::kind));
  const auto find = [&] {
    const Entry* each = here.first_special.load(std::memory_order_acquire);
    while (each != nullptr &&
           (each->plan.variant != plan.variant || each->constants.size() != count ||
            !std::ranges::all_of(each->constants, [&](const Constant& constant) {
              return is_constant(constant.leaf) && bytes_of(constant.leaf) == constant.bytes;
            })))
      each = each->next_special;
    return each;
  };
  if (count == 0) return nullptr;
  if (const Entry* found = find(); found != nullptr || here.is_full) return found;

  const std::lock_guard lock(mutex_);
  if (const Entry* found = find()) return found;
  if (std::ssize(here.special) >= module_->program().traits().most_specialisations) {
    here.is_full = true;
    log(LogLevel::info, "{} has its {} specialised variants; further values are ordinary arguments",
        name_, here.special.size());
    return nullptr;
  }
  std::list<Entry> made(1);
  Entry& entry = made.front();
  entry.plan = plan;
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    if (is_constant(leaf)) entry.constants.push_back({leaf, std::string(bytes_of(leaf))});
  }
  load_entry(here, entry);
  entry.next_special = here.first_special;
  here.special.splice(here.special.end(), made);
  return here.first_special = &entry;
}

}  // namespace kjit::detail
