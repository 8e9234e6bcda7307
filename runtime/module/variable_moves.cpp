#include "runtime/module/variable_moves.hpp"

#include <cstring>

#include "runtime/array/copy.hpp"
#include "runtime/module/variable_pairs.hpp"
#include "runtime/stream/stand_ins.hpp"

namespace kjit::detail {
namespace {

/// Any word of a struct that is such an address is taken for one.
void copy_with_addresses(const VariablePair& pair, std::span<const VariablePair> all,
                         StreamState& stream) {
  std::string bytes = bytes_on_host(pair.from, stream);
  for (std::size_t at = 0; at + sizeof(std::uintptr_t) <= bytes.size();
       at += sizeof(std::uintptr_t)) {
    std::uintptr_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    for (const VariablePair& target : all) {
      const Bytes old = target.from.extent_in_memory();
      if (word < old.begin || word >= old.end) continue;
      word += target.to.extent_in_memory().begin - old.begin;
      std::memcpy(&bytes[at], &word, sizeof word);
      break;
    }
  }
  const Elements host = borrow_host(bytes.data(), pair.to.dtype, pair.to.shape);
  copy_elements(pair.to, host, stream);
  wait_on_host(host, true);
}

Refresh refresh_from(std::shared_ptr<VariablePlace> place, Elements old) {
  old.memory = nullptr;
  return [place = std::move(place), old](const std::shared_ptr<Resource>& memory,
                                         StreamState& stream, bool is_before) {
    Elements own = old;
    own.memory = std::static_pointer_cast<Allocation>(memory);
    Elements current = old;
    std::unique_lock lock(place->mutex);
    current.memory = place->memory;
    current.walk.array.data = place->start;
    lock.unlock();
    is_before ? copy_elements(own, current, stream) : copy_elements(current, own, stream);
  };
}

}  // namespace

void move_variables(ModuleState& from, ModuleState& to) {
  std::vector<VariablePair> all;
  for (DeviceState* device : from.devices_with_variables()) {
    StreamState& stream = device->service_stream();  // No capture takes it in.
    const std::vector<VariablePair> pairs = pair_variables(from, to, *device);
    for (const VariablePair& pair : pairs) {
      if (!pair.needs_copy()) continue;
      if (may_hold_addresses(pair.from.dtype)) {
        copy_with_addresses(pair, pairs, stream);
      } else {
        copy_elements(pair.to, pair.from, stream);
      }
    }
    all.insert(all.end(), pairs.begin(), pairs.end());
  }
  for (const VariablePair& pair : all) {
    std::shared_ptr<VariablePlace> place = to.take_place_of(from, pair.from, pair.to);
    if (pair.needs_copy())
      add_stand_in(*pair.from.memory, refresh_from(std::move(place), pair.from));
  }
}

}  // namespace kjit::detail
