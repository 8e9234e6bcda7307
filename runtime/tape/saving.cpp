#include "runtime/tape/saving.hpp"

#include "runtime/array/copy.hpp"
#include "runtime/module/relocation.hpp"

namespace kjit::detail {
namespace {

Saved save(const Elements& original) {
  Saved saved{original, room_like(original)};
  copy_elements(saved.copy, original, state_of(tape_stream(*original.device)));
  return saved;
}

}  // namespace

Elements room_like(const Elements& original) {
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(original.data()) % DType::max_alignment;
  const std::size_t bytes = original.bytes();
  const std::shared_ptr<Allocation> memory =
      tape_array(*original.device, original.is_pinned, dtype_of<std::byte>(), lead + bytes).memory;
  const std::uintptr_t begin = reinterpret_cast<std::uintptr_t>(memory->data()) + lead;
  Elements room = bytes_within(original, memory, {begin, begin + bytes});
  room.is_variable = false;
  return room;
}

void restore(std::span<const Saved> saved) {
  for (; !saved.empty(); saved = saved.first(saved.size() - 1)) {
    const auto& [original, copy] = saved.back();
    copy_elements(original, copy, state_of(tape_stream(*copy.device)));
  }
}

std::size_t bytes_in(std::span<const Saved> saved) {
  std::size_t bytes = 0;
  for (const Saved& each : saved) bytes += each.copy.bytes();
  return bytes;
}

std::vector<Saved> NeededValues::before(const Step& step, bool saves_all) {
  for (const Touch& touch : step.touches) {
    touch.for_each_part([&](const PartView& part, ArrayUse usage) {
      if (part.is_table || (usage.reads && step.needs_values())) needed_.add(part.bytes);
    });
  }
  std::vector<Saved> saved;
  for (const Touch& touch : step.touches) {
    if (!touch.usage.writes) continue;
    touch.for_each_part([&](const PartView& part, ArrayUse usage) {
      const Bytes bytes = saves_all ? part.bytes : needed_.hull_within(part.bytes);
      if (usage.writes && bytes.end != 0)
        saved.push_back(save(bytes_within(*touch.array, part.memory, bytes)));
    });
  }
  for (const Saved& each : saved) needed_.remove(each.original.extent_in_memory());
  return saved;
}

void NeededValues::after(const Step& step) {
  if (step.kind != Step::Kind::custom) return;
  for (const Touch& touch : step.touches)
    touch.for_each_part([&](const PartView& part, ArrayUse) { needed_.add(part.bytes); });
}

void Undo::keep(const Elements& bytes) {
  for (const Bytes& part : kept_.add(bytes.extent_in_memory()))
    bytes_ += saved_.emplace_back(save(bytes_within(bytes, bytes.memory, part))).copy.bytes();
}

void Undo::keep(const Touch& touch) {
  touch.for_each_part([&](const PartView& part, ArrayUse) {
    if (!part.is_table) keep(bytes_within(*touch.array, part.memory, part.bytes));
  });
}

void Undo::keep(const Step& step) {
  for (const Touch& touch : step.touches) {
    if (touch.usage.writes) keep(touch);
  }
}

}  // namespace kjit::detail
