#include "runtime/module/carried_arrays.hpp"

#include "runtime/array/cuda_array_state.hpp"
#include "runtime/module/packing.hpp"

namespace kjit::detail {
namespace {

/// The CUDA array of a texture or a surface, or the object of a linear texture; else null.
Allocation* texture_behind(const ArgumentRef& argument) {
  if (argument.kind != ArgumentRef::Kind::texture) return nullptr;
  const auto& object = *static_cast<const ArrayObject*>(argument.object);
  const auto& array = Access::pointer(object.array);
  return array ? array->memory.get() : object.owner.get();
}

/// Why an item cannot be carried; empty if it can.
std::string fault_of(const ArgumentRef& item, bool writes, const DeviceState& device) {
  const DeviceState* home = device_behind(item);
  if (home == nullptr) return "; it takes arrays, tensor maps, textures and surfaces";
  if (item.kind == ArgumentRef::Kind::raw) return {};
  const AnyArray* array = array_behind(item);
  if (array != nullptr ? !is_within_reach(state_of(*array), device) : home != &device)
    return fmt::format(" on {}, but the launch is on {}", home->id(), device.id());
  return writes && array != nullptr && array->is_read_only() ? ", which is read-only" : "";
}

void add_carried_by(Needs& needs, const ArgumentRef& argument, std::size_t position,
                    const DeviceState& device, const std::string& kernel) {
  if (argument.kind == ArgumentRef::Kind::pack) {
    for (const ArgumentRef& member : fields_in(argument))
      add_carried_by(needs, member, position, device, kernel);
  }
  const Carrier* carrier = carrier_in(argument);
  if (carrier == nullptr) return;
  for (const bool writes : {false, true}) {
    for (const ArgumentRef& item : writes ? carrier->writes : carrier->reads) {
      if (const std::string fault = fault_of(item, writes, device); !fault.empty()) {
        fail<ArgumentError>("{}: with_arrays says that argument {} {} {}{}", kernel, position + 1,
                            writes ? "writes" : "reads", describe(item), fault);
      }
      add_needs_behind(needs, item, writes);
    }
  }
  add_carried_by(needs, carrier->value, position, device, kernel);
}

void add_named(std::vector<NamedArray>& arrays, const std::string& name,
               const ArgumentRef& argument) {
  const AnyArray* array = array_behind(argument);
  if (const Elements* elements = array != nullptr ? &state_of(*array) : nullptr;
      elements != nullptr && elements->memory) {
    const Bytes bytes = elements->extent_in_memory();
    arrays.push_back({name, bytes.begin, bytes.end,
                      elements->layout == Layout::contiguous ? elements->dtype : DType()});
  }
  if (argument.kind == ArgumentRef::Kind::pack) {
    for (const ArgumentRef& member : fields_in(argument))
      add_named(arrays, "an array in " + name, member);
  }
  if (const Carrier* carrier = carrier_in(argument)) {
    add_named(arrays, name, carrier->value);
    for (const auto items : {carrier->writes, carrier->reads}) {
      for (const ArgumentRef& item : items) add_named(arrays, "an array in " + name, item);
    }
  }
}

}  // namespace

const AnyArray* array_behind(const ArgumentRef& argument) {
  const AnyArray* array = nullptr;
  switch (argument.kind) {
    case ArgumentRef::Kind::array:
      array = static_cast<const AnyArray*>(argument.object);
      break;
    case ArgumentRef::Kind::raw:
      array = &static_cast<const Raw*>(argument.object)->array;
      break;
    case ArgumentRef::Kind::tensor_map:
      array = &static_cast<const TensorMap*>(argument.object)->array();
      break;
    case ArgumentRef::Kind::texture:
      array = &static_cast<const ArrayObject*>(argument.object)->linear;
      break;
    default:
      return nullptr;
  }
  return *array ? array : nullptr;
}

std::vector<NamedArray> named_arrays(const std::vector<Parameter>& parameters,
                                     std::span<const ArgumentRef> arguments) {
  std::vector<NamedArray> arrays;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& name = parameters.at(i).name;
    add_named(arrays, name.empty() ? fmt::format("argument {}", i + 1) : name, arguments[i]);
  }
  return arrays;
}

DeviceState* device_behind(const ArgumentRef& argument) {
  if (const AnyArray* array = array_behind(argument)) return state_of(*array).device;
  const Allocation* texture = texture_behind(argument);
  return texture != nullptr ? &texture->device() : nullptr;
}

void add_needs_behind(Needs& needs, const ArgumentRef& argument, bool writes) {
  if (const AnyArray* array = array_behind(argument)) add_needs(needs, state_of(*array), writes);
  if (Allocation* texture = texture_behind(argument)) needs.push_back({texture, writes});
}

void add_carried_needs(Needs& needs, std::span<const ArgumentRef> arguments,
                       const DeviceState& device, const std::string& kernel) {
  for (std::size_t i = 0; i < arguments.size(); ++i)
    add_carried_by(needs, arguments[i], i, device, kernel);
}

}  // namespace kjit::detail
