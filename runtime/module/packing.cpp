#include "runtime/module/packing.hpp"

#include <cstring>

#include "runtime/array/cuda_array_state.hpp"
#include "runtime/plan/numbers.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

using ArgumentKind = ArgumentRef::Kind;

const AnyArray& array_in(const ArgumentRef& argument) {
  return *static_cast<const AnyArray*>(argument.object);
}
const Raw& raw_in(const ArgumentRef& argument) { return *static_cast<const Raw*>(argument.object); }

const ArrayObject& texture_in(const ArgumentRef& argument) {
  return *static_cast<const ArrayObject*>(argument.object);
}

std::string describe(const ArgumentRef& argument) {
  switch (argument.kind) {
    case ArgumentKind::pack:
      return fmt::format("a pack of {}", fields_in(argument).size());
    case ArgumentKind::value:
    case ArgumentKind::constant:
      return is_number(argument.dtype) ? describe_number(argument.dtype, argument.object)
                                       : "a " + argument.dtype.name();
    case ArgumentKind::array:
      return array_in(argument) ? elements_in(argument)->describe(array_in(argument).is_read_only())
                                : "an empty Array handle";
    case ArgumentKind::raw:
      return "a raw address";
    case ArgumentKind::texture:
      return "a texture or surface";
    case ArgumentKind::null:
      return "nullptr";
    default:
      return static_cast<const char*>(argument.object);
  }
}

[[noreturn, gnu::cold]] void refuse_argument(const Signature& signature, std::size_t position,
                                             const Parameter& wanted, const ArgumentRef& argument,
                                             std::string_view reason) {
  const bool is_struct = wanted.dtype.kind() == DType::Kind::opaque &&
                         !wanted.dtype.has_components() && wanted.kind != Parameter::Kind::untyped;
  fail<ArgumentError>("{}: argument {}{} needs {}{}, got {}{}", signature.name, position + 1,
                      wanted.name.empty() ? "" : " (" + wanted.name + ')', wanted.type,
                      is_struct ? " (" + wanted.dtype.name() + ')' : "", describe(argument),
                      reason);
}

/// One argument on its way to one leaf.
struct Slot {
  const PackingPlan* plan;
  std::size_t index;
  const ArgumentRef* argument;
  std::byte* bytes;

  const Parameter& parameter() const { return plan->leaves[index]; }

  [[noreturn]] void refuse(std::string_view reason = {}) const {
    refuse_argument(*plan->signature, plan->positions[index], parameter(), *argument, reason);
  }
};

void pack_value(const Slot& slot) {
  const ArgumentRef& argument = *slot.argument;
  const DType type = slot.parameter().dtype;
  if (argument.kind != ArgumentKind::value && argument.kind != ArgumentKind::constant)
    slot.refuse();
  if (argument.dtype == type || argument.dtype == slot.parameter().equivalent) {
    std::memcpy(slot.bytes, argument.object, type.size());
  } else if (!is_number(type) || !is_number(argument.dtype)) {
    slot.refuse();
  } else if (!convert_number(argument.dtype, argument.object, type, slot.bytes)) {
    slot.refuse(", which it cannot hold");
  }
}

const Elements& checked_array(const Slot& slot, const DeviceState& device) {
  const Parameter& parameter = slot.parameter();
  const Elements* array = elements_in(*slot.argument);
  const bool is_typed = parameter.kind != Parameter::Kind::untyped && parameter.dtype != DType();
  if (array == nullptr ||
      (array->dtype != parameter.dtype && array->dtype != parameter.equivalent && is_typed))
    slot.refuse();
  if (is_typed &&
      reinterpret_cast<std::uintptr_t>(array->data()) % parameter.equivalent.alignment() != 0) {
    slot.refuse(
        fmt::format(", which is not aligned to {} bytes", parameter.equivalent.alignment()));
  }
  if (parameter.writable && array_in(*slot.argument).is_read_only())
    slot.refuse(", which is read-only");
  if (array->device != &device) {
    slot.refuse(fmt::format(" on {}, but the launch is on {}; move it with .to(device)",
                            array->device->id(), device.id()));
  }
  return *array;
}

void pack_view(const Slot& slot, const Elements& array) {
  if (array.walk.rank != slot.parameter().rank) slot.refuse();
  const Convention& convention = *slot.plan->convention;
  const auto write = slot.plan->variant == Variant::general ? convention.write_general_view
                                                            : convention.write_dense_view;
  write(slot.bytes, array.walk.array, array.walk.rank);
}

void pack_pointer(const Slot& slot, const DeviceState& device, Needs& needs) {
  const void* address = nullptr;
  if (slot.argument->kind == ArgumentKind::raw) {
    const Raw& raw = raw_in(*slot.argument);
    address = raw.pointer;
    if (raw.array) add_needs(needs, state_of(raw.array), true);
  } else if (slot.argument->kind != ArgumentKind::null) {
    const Elements& array = checked_array(slot, device);
    if (array.layout != Layout::contiguous)
      slot.refuse(", which is not contiguous; clone it first");
    address = array.data();
    const bool may_write = slot.parameter().kind == Parameter::Kind::untyped &&
                           !array_in(*slot.argument).is_read_only();
    add_needs(needs, array, slot.parameter().writable || may_write);
  }
  std::memcpy(slot.bytes, static_cast<const void*>(&address), sizeof address);
}

/// With no type to convert to, a value must have the very size.
void pack_untyped(const Slot& slot, const DeviceState& device, Needs& needs) {
  const std::size_t size = slot.parameter().dtype.size();
  const bool is_value =
      slot.argument->kind == ArgumentKind::value || slot.argument->kind == ArgumentKind::constant;
  if (!is_value && size == sizeof(void*)) return pack_pointer(slot, device, needs);
  if (!is_value || slot.argument->dtype.size() != size)
    slot.refuse("; the image gives only the size, so pass the exact type");
  std::memcpy(slot.bytes, slot.argument->object, size);
}

void pack_texture(const Slot& slot, const DeviceState& device, Needs& needs) {
  const Parameter& parameter = slot.parameter();
  const ArrayObject& object = texture_in(*slot.argument);
  const bool fits = parameter.kind == Parameter::Kind::untyped
                        ? parameter.dtype.size() == sizeof object.handle
                        : parameter.kind == Parameter::Kind::value &&
                              parameter.dtype == dtype_of<std::uint64_t>();
  if (!fits) slot.refuse();
  Allocation& memory = *state_of(object.array).memory;
  if (&memory.device() != &device)
    slot.refuse(fmt::format(" on {}, but the launch is on {}", memory.device().id(), device.id()));
  std::memcpy(slot.bytes, &object.handle, sizeof object.handle);
  needs.push_back({&memory, object.writes});
}

std::string list_of(const std::vector<Parameter>& parameters) {
  return Signature{"", parameters}.declaration();
}

void flatten(const Signature& signature, std::size_t position, const Parameter& parameter,
             const ArgumentRef& argument, Leaves& leaves) {
  if (parameter.kind != Parameter::Kind::pack) return leaves.push_back(argument);
  if (argument.kind != ArgumentKind::pack ||
      fields_in(argument).size() != parameter.fields.size()) {
    refuse_argument(signature, position, parameter, argument,
                    "; pass its members as kjit::pack" + list_of(parameter.fields));
  }
  for (std::size_t i = 0; i < parameter.fields.size(); ++i)
    flatten(signature, position, parameter.fields[i], fields_in(argument)[i], leaves);
}

}  // namespace

PackingPlan plan_packing(const Signature& signature, const Convention& convention,
                         Variant variant) {
  PackingPlan plan{&signature, &convention, variant,
                   layout_parameters(signature, convention, variant)};
  plan.leaves = leaves_of(signature.parameters);
  for (std::size_t i = 0; i < signature.parameters.size(); ++i)
    plan.positions.resize(plan.positions.size() + leaves_of({signature.parameters[i]}).size(), i);
  for (const Parameter& each : plan.leaves) {
    plan.steps.push_back({each.dtype, plan.layout.offsets[plan.steps.size()], each.kind,
                          each.writable, static_cast<std::uint8_t>(each.rank)});
    // Arrays for a pointer with an equivalent type need their alignment checked.
    const bool is_plain_pointer =
        each.kind == Parameter::Kind::pointer && each.equivalent == DType();
    if (each.kind != Parameter::Kind::view && !is_plain_pointer) continue;
    plan.steps.back().form = Summary::form_of(each.dtype, each.rank);
    plan.steps.back().form_mask = is_plain_pointer ? ~Summary::rank_bits : ~std::uint64_t{0};
  }
  return plan;
}

void flatten(const Signature& signature, std::span<const ArgumentRef> arguments, Leaves& leaves) {
  const std::size_t count = signature.parameters.size();
  if (arguments.size() != count) {
    fail<ArgumentError>("{}: needs {} argument{} {}, got {}", signature.name, count,
                        count == 1 ? "" : "s", list_of(signature.parameters), arguments.size());
  }
  for (std::size_t i = 0; i < count; ++i)
    flatten(signature, i, signature.parameters[i], arguments[i], leaves);
}

Variant best_variant(const std::vector<Parameter>& leaves, std::span<const ArgumentRef> arguments,
                     bool is_cuda) {
  Variant best = Variant::contiguous;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Elements* array = elements_in(arguments[i]);
    if (array == nullptr) continue;
    if (array->layout != Layout::contiguous) return Variant::general;
    if (is_cuda && leaves[i].rank > 1 && !array->is_narrow()) best = Variant::large;
  }
  return best;
}

[[gnu::hot]] DeviceState* device_of(std::span<const ArgumentRef> arguments) {
  DeviceState* of_raw = nullptr;
  for (const ArgumentRef& argument : arguments) {
    if (const Elements* array = elements_in(argument)) return array->device;
    if (DeviceState* inner =
            argument.kind == ArgumentKind::pack ? device_of(fields_in(argument)) : nullptr)
      return inner;
    if (argument.kind == ArgumentKind::texture)
      return &state_of(texture_in(argument).array).memory->device();
    if (argument.kind == ArgumentKind::raw && raw_in(argument).array &&
        raw_in(argument).array.device().is_cuda()) {
      of_raw = state_of(raw_in(argument).array).device;
    }
  }
  return of_raw;
}

void pack_leaves(const PackingPlan& plan, std::span<const ArgumentRef> arguments,
                 const DeviceState& device, std::byte* buffer, Needs& needs) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Slot slot{&plan, i, &arguments[i], buffer + plan.layout.offsets[i]};
    if (arguments[i].kind == ArgumentKind::texture) {
      pack_texture(slot, device, needs);
    } else if (slot.parameter().kind == Parameter::Kind::untyped) {
      pack_untyped(slot, device, needs);
    } else if (slot.parameter().kind == Parameter::Kind::view) {
      const Elements& array = checked_array(slot, device);
      pack_view(slot, array);
      add_needs(needs, array, slot.parameter().writable);
    } else if (slot.parameter().kind == Parameter::Kind::pointer) {
      pack_pointer(slot, device, needs);
    } else {
      pack_value(slot);
    }
  }
}

}  // namespace kjit::detail
