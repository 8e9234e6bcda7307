#include "runtime/tuning/trial_memory.hpp"

#include <algorithm>

#include "kjit/create.hpp"
#include "runtime/array/copy.hpp"
#include "support/log.hpp"

namespace kjit::detail {
namespace {

constexpr std::size_t margin_bytes = 16 * allocation_alignment;

std::uintptr_t start_of(const Elements& array) {
  return reinterpret_cast<std::uintptr_t>(array.data());
}

/// Each stretch of memory that the arrays' elements lie in, as bytes, by address.
std::vector<KernelReach::Array> stretches_of(const KernelReach& reach) {
  std::vector<KernelReach::Array> all;
  for (const KernelReach::Array& array : reach.arrays) {
    const Elements& whole = array.elements;
    const auto add = [&](const std::shared_ptr<Allocation>& memory, Bytes bytes) {
      if (bytes.begin != bytes.end)
        all.emplace_back(array).elements = bytes_within(whole, memory, bytes);
    };
    if (whole.memory) add(whole.memory, whole.extent_in_memory());
    for (const Part& part : whole.parts) {
      if (!part.is_table) add(part.memory, part.bytes);
    }
  }
  std::ranges::sort(all, {}, [](const auto& each) { return start_of(each.elements); });
  return all;
}

/// The part of `block`, which stands for the addresses from `begin` on, that stands for `part`.
Elements part_of(const Elements& block, std::uintptr_t begin, const Elements& part) {
  const std::uintptr_t start = start_of(block) + (start_of(part) - begin);
  return bytes_within(block, block.memory, {start, start + part.bytes()});
}

AnyArray texels_of(const CudaArray& array) {
  Shape shape = array.shape();
  if (array.channels() > 1) shape.push_back(array.channels());
  AnyArray copy = empty(array.dtype(), shape, array.device());
  array.copy_to(copy);
  return copy;
}

}  // namespace

TrialMemory::TrialMemory(KernelReach reach, StreamState& stream)
    : reach_(std::move(reach)), stream_(&stream) {
  const std::vector<KernelReach::Array> all = stretches_of(reach_);
  for (auto first = all.begin(), last = first; first != all.end(); first = last) {
    Bytes bytes = first->elements.extent_in_memory();
    for (; last != all.end() && start_of(last->elements) < bytes.end; ++last)
      bytes.end = std::max(bytes.end, last->elements.extent_in_memory().end);
    if (std::any_of(first, last, std::mem_fn(&KernelReach::Array::is_written)))
      add_block({first, last}, bytes);
  }
  for (const auto& [name, array] : reach_.texels)
    texels_.push_back({name, array, texels_of(array)});
}

TrialMemory::~TrialMemory() {
  try {
    restore_fixed();
  } catch (const std::exception& error) {
    log(LogLevel::warning, "tuning could not restore an array: {}", error.what());
  }
}

Elements TrialMemory::allocate_like(const Elements& model, std::size_t bytes) const {
  StreamState& home =
      model.device == &stream_->device() ? *stream_ : model.device->service_stream();
  return elements_over(
      model.is_pinned ? allocate_pinned(bytes) : allocate(home, bytes, Purpose::internal),
      dtype_of<std::byte>(), bytes, model.is_pinned);
}

void TrialMemory::add_block(std::span<const KernelReach::Array> parts, Bytes bytes) {
  const Elements& model = parts.front().elements;
  const std::size_t size = bytes.end - bytes.begin;
  const Elements saved = allocate_like(model, size);
  const bool is_fixed = std::ranges::any_of(parts, &KernelReach::Array::is_fixed);
  for (const KernelReach::Array& part : parts) {
    const Elements place = part_of(saved, bytes.begin, part.elements);
    copy_elements(place, part.elements, *stream_);
    if (is_fixed && part.is_written) fixed_.emplace_back(part.elements, place);
  }
  if (is_fixed) return;

  // The copy is aligned as the caller's memory is.
  const std::size_t before = margin_bytes + (bytes.begin % allocation_alignment);
  const Elements room = allocate_like(model, before + size + margin_bytes);
  const auto within = [&](std::size_t offset, std::size_t count) {
    return bytes_within(room, room.memory,
                        {start_of(room) + offset, start_of(room) + offset + count});
  };
  blocks_.push_back({std::ranges::find_if(parts, &KernelReach::Array::is_written)->name,
                     bytes,
                     saved,
                     within(before, size),
                     {within(0, before), within(before + size, margin_bytes)}});
}

std::vector<Move> TrialMemory::moves(std::span<const VariablePair> variables) const {
  std::vector<Move> all = moves_of(variables);
  for (const Block& block : blocks_) all.push_back({block.bytes, block.working});
  return all;
}

void TrialMemory::restore_fixed() {
  for (const auto& [own, saved] : fixed_) copy_elements(own, saved, *stream_);
  for (const Texels& each : texels_) each.array.copy_from(each.saved);
}

void TrialMemory::reset(std::span<const VariablePair> variables) {
  restore_fixed();
  for (const Block& block : blocks_) copy_elements(block.working, block.saved, *stream_);
  for (const VariablePair& pair : variables) {
    if (!saved_variables_.contains(pair.name))
      saved_variables_.emplace(pair.name, state_of(make_array(pair.from).clone()));
    copy_elements(pair.to, saved_variables_.at(pair.name), *stream_);
  }
}

void TrialMemory::mark_margins() {
  constexpr std::byte unlikely{0xa5};
  for (const Block& block : blocks_) {
    for (const Elements& margin : block.margins)
      make_array(margin).fill_bytes({&unlikely, 1}, current_stream());
  }
}

TrialMemory::Outputs TrialMemory::read(std::span<const VariablePair> variables) {
  Outputs outputs;
  const auto add = [&](std::size_t number, std::string name, DType type, const Elements& array,
                       const MemberMap& members = {}) {
    outputs[{number, std::move(name)}] = {type, members, bytes_on_host(array, *stream_)};
  };
  const std::vector<Move> all_moves = moves(variables);
  for (const KernelReach::Array& array : reach_.arrays) {
    if (array.is_written)
      add(outputs.size(), array.name, array.type, relocated(array.elements, all_moves),
          array.members);
  }
  for (const Texels& each : texels_)
    add(outputs.size(), each.name, each.array.dtype(), state_of(texels_of(each.array)));
  for (const Block& block : blocks_) {
    for (const Elements& margin : block.margins)
      add(outputs.size(), "the memory outside " + block.name, dtype_of<std::uint8_t>(), margin);
  }
  const std::size_t last = outputs.size();
  for (const VariablePair& pair : variables)
    add(last, "the variable " + pair.name, pair.to.dtype, pair.to, pair.members);
  return outputs;
}

}  // namespace kjit::detail
