#include "runtime/module/relocation.hpp"

#include <algorithm>

#include "runtime/array/buckets.hpp"
#include "runtime/module/carried_arrays.hpp"
#include "runtime/module/packing.hpp"

namespace kjit::detail {

Elements bytes_within(const Elements& model, std::shared_ptr<Allocation> memory, Bytes bytes) {
  Elements part{.dtype = dtype_of<std::byte>(),
                .device = model.device,
                .is_pinned = model.is_pinned,
                .is_variable = model.is_variable,
                .memory = std::move(memory)};
  part.arrange(make_walk(reinterpret_cast<void*>(bytes.begin), 1, bytes.end - bytes.begin));
  return part;
}

std::vector<Elements> buckets_of(const Elements& array) {
  std::vector<Elements> buckets;
  for (const Part& part : array.parts) {
    if (part.is_table) continue;
    Elements& bucket = buckets.emplace_back(bytes_within(array, part.memory, part.bytes));
    bucket.dtype = array.dtype;
    bucket.arrange(make_walk(bucket.data(), array.dtype.size(),
                             (part.bytes.end - part.bytes.begin) / array.dtype.size()));
  }
  return buckets;
}

std::vector<Move> moves_of(std::span<const VariablePair> variables) {
  std::vector<Move> moves;
  for (const VariablePair& pair : variables)
    moves.push_back({pair.from.extent_in_memory(), pair.to});
  return moves;
}

Elements relocated(const Elements& array, std::span<const Move> moves) {
  if (array.size == 0) return array;
  if (!array.memory) {
    std::vector<Elements> buckets = buckets_of(array);
    bool has_moved = false;
    for (Elements& bucket : buckets) {
      const void* before = bucket.data();
      bucket = relocated(bucket, moves);
      has_moved |= bucket.data() != before;
    }
    return has_moved ? with_buckets(array, buckets) : array;
  }
  const Bytes bytes = array.extent_in_memory();
  const auto move = std::ranges::find_if(moves, [&](const Move& each) {
    return each.from.begin <= bytes.begin && bytes.end <= each.from.end;
  });
  if (move == moves.end()) return array;
  Elements moved = array;
  moved.memory = move->to.memory;
  moved.is_variable = move->to.is_variable;
  moved.place = nullptr;
  moved.walk.array.data = static_cast<std::byte*>(move->to.data()) +
                          (reinterpret_cast<std::uintptr_t>(array.data()) - move->from.begin);
  return moved;
}

std::span<const ArgumentRef> RelocatedArguments::relocate_each(
    std::span<const ArgumentRef> arguments, std::span<const Move> moves) {
  std::vector<ArgumentRef> list(arguments.begin(), arguments.end());
  for (ArgumentRef& argument : list) argument.object = relocate(argument, moves);
  return lists_.emplace_back(std::move(list));
}

const void* RelocatedArguments::relocate(const ArgumentRef& argument, std::span<const Move> moves) {
  if (argument.kind == ArgumentRef::Kind::pack)
    return &packs_.emplace_back(Fields{relocate_each(fields_in(argument), moves)});
  if (const Carrier* carrier = carrier_in(argument)) {
    const ArgumentRef value = relocate_each({&carrier->value, 1}, moves).front();
    return &carriers_.emplace_back(Carrier{value, carrier->reads, carrier->writes});
  }
  const bool is_raw = argument.kind == ArgumentRef::Kind::raw;
  const AnyArray* array =
      is_raw || argument.kind == ArgumentRef::Kind::array ? array_behind(argument) : nullptr;
  if (array == nullptr) return argument.object;
  Raw& moved = arrays_.emplace_back(
      Raw{nullptr, make_array(relocated(state_of(*array), moves), array->is_read_only())});
  if (!is_raw) return &moved.array;
  const auto* pointer =
      static_cast<const std::byte*>(static_cast<const Raw*>(argument.object)->pointer);
  moved.pointer = static_cast<const std::byte*>(state_of(moved.array).data()) +
                  (pointer - static_cast<const std::byte*>(state_of(*array).data()));
  return &moved;
}

}  // namespace kjit::detail
