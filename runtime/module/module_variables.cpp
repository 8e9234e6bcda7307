// A module's variables: in a buffer for the dialect, and else in its loaded code.

#include <algorithm>

#include "compiler/artifact/names/name_expression.hpp"
#include "runtime/array/copy.hpp"
#include "runtime/module/module_state.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

/// As for a pointer parameter. A struct's members are not known, so any numbers may stand for them.
bool holds_elements_of(const Parameter& elements, DType type) {
  if (elements.type.empty() || type == elements.dtype || type == elements.equivalent) return true;
  if (elements.dtype.kind() != DType::Kind::opaque) return false;
  return type.kind() != DType::Kind::opaque || type.has_components() ||
         type.size() == elements.dtype.size();
}

/// The symbol of a variable with internal linkage may differ between targets.
const Variable& as_held(const Artifact& artifact, const Variable& variable) {
  auto found = std::ranges::find(artifact.variables, variable.symbol, &Variable::symbol);
  if (found == artifact.variables.end())
    found = std::ranges::find(artifact.variables, variable.name, &Variable::name);
  if (found == artifact.variables.end())
    fail<LoadError>("the code for {} lacks the variable '{}'", artifact.target, variable.name);
  return *found;
}

}  // namespace

const std::shared_ptr<Allocation>& ModuleState::variables(DeviceState& device) {
  const std::span<const ModuleVariable> all = program_->declarations().variables;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Allocation>& buffer = variables_[&device];
  if (buffer) return buffer;
  const std::uint64_t bytes = all.back().offset + all.back().bytes;
  // The system may grant the CPU more than it has, and end the process when that is zeroed.
  if (const std::size_t total = device.properties().total_memory; bytes > total) {
    fail<OutOfMemoryError>(
        "{}: its variables take {} bytes, and {} has only {}; the largest is '{}'",
        program_->name(), bytes, device.id(), total,
        printable(std::ranges::max_element(all, {}, &ModuleVariable::bytes)->name));
  }
  // On a stream of kjit's own, so that a graph whose capture is open does not reset the variables.
  StreamState& stream = device.service_stream();
  const DType byte = dtype_of<unsigned char>();
  Elements part{
      .dtype = byte, .device = &device, .memory = allocate(stream, bytes, Purpose::internal)};
  auto* const start = static_cast<std::byte*>(part.memory->data());
  const Need need = part.need(true);
  constexpr std::byte zero{};
  stream.submit({&need, 1}, [&](Queue& queue, Capture*) { queue.set(start, {&zero, 1}, bytes); });
  for (const ModuleVariable& each : all) {
    if (each.initial.empty()) continue;
    part.arrange(make_walk(start + each.offset, 1, each.initial.size()));
    copy_elements(part, borrow_host(each.initial.data(), byte, each.initial.size()), stream);
  }
  return buffer = part.memory;
}

void ModuleState::refuse_variable(const std::string& name,
                                  const std::vector<std::string>& known) const {
  fail<ArgumentError>("{} has no variable '{}'; {}", program_->name(), printable(name),
                      known.empty() ? "it has none at all" : "its variables are " + join(known));
}

Elements ModuleState::buffered_variable(DeviceState& device, const ModuleVariable& variable) {
  Elements array{.dtype = variable.dtype, .device = &device, .memory = variables(device)};
  array.arrange(make_walk(static_cast<std::byte*>(array.memory->data()) + variable.offset,
                          array.dtype.size(), variable.bytes / array.dtype.size()));
  return array;
}

Elements ModuleState::variable(DeviceState& device, const std::string& name, DType type) {
  Elements array = find_variable(device, name, type);
  auto* const start = static_cast<std::byte*>(array.data());
  const std::lock_guard lock(mutex_);
  std::shared_ptr<VariablePlace>& place = places_[start];
  if (!place) {
    place = std::make_shared<VariablePlace>();
    place->memory = array.memory;
    place->start = start;
  }
  place->is_given_out = true;
  array.place = place;
  array.variable_start = start;
  return array;
}

Elements ModuleState::find_variable(DeviceState& device, const std::string& name, DType type) {
  std::vector<std::string> known;
  if (program_->traits().has_variable_buffer) {
    for (const ModuleVariable& each : program_->declarations().variables) {
      known.push_back(each.name);
      if (each.name != name) continue;
      if (each.dtype != type) {
        fail<ArgumentError>("{}: the variable '{}' holds {}, not {}", program_->name(), name,
                            each.dtype.name(), type.name());
      }
      Elements array = buffered_variable(device, each);
      array.dtype = type;
      return array;
    }
    refuse_variable(name, known);
  }
  for (const Built& part :
       program_->binaries(as_fixed(target_for(device)), Audience::variables, {}).all) {
    for (const Variable& each : part.artifact->variables) {
      if (each.name == name || each.symbol == name ||
          (name.ends_with('>') && each.name == normalise_name_expression(name))) {
        const Loaded loaded = load_part(device, part.artifact);
        return loaded_variable(device, *loaded.code, as_held(*loaded.found.artifact, each), type);
      }
      known.push_back(printable(each.name));
    }
  }
  refuse_variable(name, known);
}

Elements ModuleState::loaded_variable(DeviceState& device, LoadedCode& code,
                                      const Variable& variable, DType type) {
  const std::span<std::byte> bytes = code.library().variable(variable.symbol);
  if (type.size() == 0 || bytes.size() % type.size() != 0 ||
      reinterpret_cast<std::uintptr_t>(bytes.data()) % type.alignment() != 0) {
    fail<ArgumentError>(
        "{}: the variable '{}' has {} bytes, which are not whole, aligned elements of {}",
        program_->name(), variable.name, bytes.size(), type.name());
  }
  if (!holds_elements_of(variable.elements, type)) {
    const std::string_view pointer = variable.elements.type;
    fail<ArgumentError>("{}: the variable '{}' holds {}, not {}", program_->name(), variable.name,
                        pointer.substr(0, pointer.size() - 1), type.name());
  }
  Elements array{.dtype = type,
                 .device = &device,
                 .is_variable = true,
                 .memory = std::static_pointer_cast<Allocation>(code.shared_from_this())};
  array.arrange(make_walk(bytes.data(), type.size(), bytes.size() / type.size()));
  return array;
}

std::vector<HeldVariable> ModuleState::held_variables(DeviceState& device) {
  std::vector<HeldVariable> all;
  if (program_->traits().has_variable_buffer) {
    for (const ModuleVariable& each : program_->declarations().variables) {
      all.push_back({each.name, each.dtype.name() + ' ' + each.type, false, &each,
                     buffered_variable(device, each)});
    }
    return all;
  }
  for (const Built& part :
       program_->binaries(as_fixed(target_for(device)), Audience::variables, {}).all) {
    for (const Variable& each : part.artifact->variables) {
      const Loaded loaded = load_part(device, part.artifact);
      const Parameter& elements = each.elements;
      const DType type = elements.dtype != DType() ? elements.dtype : dtype_of<std::byte>();
      all.push_back(
          {each.name, elements.type, !elements.type.empty() && !elements.writable, nullptr,
           loaded_variable(device, *loaded.code,
                           {each.name, as_held(*loaded.found.artifact, each).symbol}, type)});
    }
  }
  return all;
}

std::vector<DeviceState*> ModuleState::devices_with_variables() {
  std::set<DeviceState*> devices;
  std::unique_lock lock(mutex_);
  for (const auto& [device, buffer] : variables_) {
    if (buffer) devices.insert(device);
  }
  for (const auto& [key, code] : loaded_) {
    if (code && !key.second->variables.empty()) devices.insert(key.first);
  }
  lock.unlock();
  std::erase_if(devices, [](DeviceState* device) { return !device->backend().is_usable(); });
  return {devices.begin(), devices.end()};
}

bool ModuleState::share_variables_of(ModuleState& owner, DeviceState& device) {
  const auto layout = [](const ModuleVariable& each) {
    return std::tuple(each.name, each.dtype.id(), each.type, each.offset, each.bytes);
  };
  const std::span<const ModuleVariable> own = program_->declarations().variables;
  if (own.empty() ||
      !std::ranges::equal(own, owner.program_->declarations().variables, {}, layout, layout))
    return false;
  const std::shared_ptr<Allocation> buffer = owner.variables(device);
  const std::lock_guard lock(mutex_);
  variables_[&device] = buffer;
  return true;
}

bool ModuleState::has_given_out(const Elements& variable) {
  const std::lock_guard lock(mutex_);
  const auto found = places_.find(variable.data());
  return found != places_.end() && found->second->is_given_out;
}

std::shared_ptr<VariablePlace> ModuleState::take_place_of(ModuleState& old, const Elements& from,
                                                          const Elements& to) {
  const std::scoped_lock locks(mutex_, old.mutex_);
  std::shared_ptr<VariablePlace>& place = places_[to.data()] = old.places_[from.data()];
  if (!place) old.places_[from.data()] = place = std::make_shared<VariablePlace>();
  const std::lock_guard moving(place->mutex);
  place->memory = to.memory;
  place->start = static_cast<std::byte*>(to.data());
  return place;
}

}  // namespace kjit::detail
