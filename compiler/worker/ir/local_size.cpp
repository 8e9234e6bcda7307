#include <fmt/core.h>

#include <algorithm>

#include "compiler/worker/ir/lowering.hpp"

namespace kjit::ir {
namespace {

std::uint64_t room_for(const AllocaInst& local) {
  const std::uint64_t bytes = local.getAllocationSize(local.getDataLayout()).value();
  return std::max(bytes, local.getAlign().value());
}

}  // namespace

std::uint64_t local_bytes(Function& thread) {
  std::uint64_t total = 0;
  for (const AllocaInst* local : all_in<AllocaInst>(thread))
    total = SaturatingAdd(total, room_for(*local));
  return total;
}

void refuse_large_locals(Function& thread) {
  constexpr std::uint64_t most_mebibytes = 256;
  const std::uint64_t total = local_bytes(thread);
  if (total <= most_mebibytes << 20) return;
  const AllocaInst* largest = std::ranges::max(
      all_in<AllocaInst>(thread), {}, [](const AllocaInst* local) { return room_for(*local); });
  const auto use = find_if(instructions(thread), [&](const Instruction& each) {
    return each.getDebugLoc() && is_contained(each.operands(), largest);
  });
  refuse(use != inst_end(thread) ? *use : *cast<Instruction>(largest),
         fmt::format("a thread's local variables take {} bytes, over the limit of {} MiB; pass in "
                     "a View for the largest, which is used here",
                     total, most_mebibytes));
}

}  // namespace kjit::ir
