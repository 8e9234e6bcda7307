#include "runtime/module/packing.hpp"

#include <algorithm>
#include <cstring>

#include "compiler/artifact/names/adjoint_name.hpp"
#include "runtime/module/carried_arrays.hpp"
#include "runtime/plan/numbers.hpp"
#include "support/log.hpp"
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

/// A value is only copied, so a struct needs no more than the right size. Two Vecs or Mats must
/// still agree.
bool passes_for(DType given, DType wanted) {
  return given == wanted ||
         (given.kind() == DType::Kind::opaque && wanted.kind() == DType::Kind::opaque &&
          given.size() == wanted.size() && !(given.has_components() && wanted.has_components()));
}

void pack_value(const Slot& slot) {
  const ArgumentRef& argument = *slot.argument;
  const DType type = slot.parameter().dtype;
  if (argument.kind != ArgumentKind::value && argument.kind != ArgumentKind::constant)
    slot.refuse();
  if (passes_for(argument.dtype, type) || passes_for(argument.dtype, slot.parameter().equivalent)) {
    std::memcpy(slot.bytes, argument.object, type.size());
  } else if (!is_number(type) || !is_number(argument.dtype)) {
    slot.refuse();
  } else if (!convert_number(argument.dtype, argument.object, type, slot.bytes)) {
    slot.refuse(", which it cannot hold");
  }
}

/// What an array's address must be a multiple of, where its own type does not see to that.
std::size_t alignment_behind(const Parameter& parameter, const std::optional<CudaVector>& vector) {
  if (vector && parameter.dtype == DType())
    return vector->alignment;  // An image gives only the name.
  // It is laid out as on the host, and not as `float2`, which it takes too.
  if (parameter.type.starts_with("std::complex<") ||
      parameter.type.starts_with("const std::complex<"))
    return 1;
  return std::max(parameter.equivalent.alignment(), vector ? parameter.dtype.alignment() : 1);
}

const Elements& checked_array(const Slot& slot, const DeviceState& device) {
  const Parameter& parameter = slot.parameter();
  const Elements* array = elements_in(*slot.argument);
  const bool is_typed = parameter.kind != Parameter::Kind::untyped && parameter.dtype != DType();
  if (array == nullptr) slot.refuse();
  const std::optional<CudaVector>& vector = slot.plan->vectors[slot.index];
  if (is_typed && array->dtype != parameter.dtype && array->dtype != parameter.equivalent) {
    const bool is_fp8_storage = is_fp8(parameter.dtype) && array->dtype == dtype_of<std::uint8_t>();
    // A source may have a `float4` of its own, which the size can give away.
    const bool is_components =
        vector && vector->size() == parameter.dtype.size() && vector->is_made_of(array->dtype);
    if (!is_fp8_storage && !is_components) slot.refuse();
    if (array->bytes() % parameter.dtype.size() != 0)
      slot.refuse(fmt::format(", whose size is not a multiple of {}", vector->count));
  }
  const std::size_t alignment = alignment_behind(parameter, vector);
  if (reinterpret_cast<std::uintptr_t>(array->data()) % alignment != 0)
    slot.refuse(fmt::format(", which is not aligned to {} bytes", alignment));
  if (parameter.writable && array_in(*slot.argument).is_read_only())
    slot.refuse(", which is read-only");
  if (!is_within_reach(*array, device)) {
    if (array->is_pinned) slot.refuse(", which is pinned, but whose index arrays are not");
    slot.refuse(fmt::format(" on {}, but the launch is on {}; move it with .to(device)",
                            array->device->id(), device.id()));
  }
  return *array;
}

bool is_broadcast(const Elements& array) {
  return array.layout != Layout::contiguous &&
         std::ranges::any_of(axes(array.walk),
                             [](const Axis& axis) { return axis.stride == 0 && axis.extent > 1; });
}

[[gnu::cold]] void warn_of_broadcast(const Slot& slot) {
  if (AdjointName::of(slot.plan->signature->name)) return;  // Its writes are then atomic.
  const std::string& name = slot.parameter().name;
  const std::string message = fmt::format(
      "{}: argument {}{} is writable and has a stride of 0, so its positions share elements. "
      "Writes to them race, unless they are atomic; clone it, or take a View<const T>",
      slot.plan->signature->name, slot.plan->positions[slot.index] + 1,
      name.empty() ? "" : " (" + name + ')');
  warn_once(message, message);
}

void pack_view(const Slot& slot, const Elements& array) {
  if (array.walk.rank != slot.parameter().rank) {
    slot.refuse(array.walk.rank > max_rank
                    ? fmt::format("; a View has at most {} dimensions, so reshape it", max_rank)
                    : "");
  }
  if (slot.parameter().writable && is_broadcast(array)) warn_of_broadcast(slot);
  const Convention& convention = *slot.plan->convention;
  if (has_byte_strides(array.walk) && !convention.takes_byte_strides) {
    slot.refuse(
        ", whose strides are not whole elements; clone it, or make the kernel's bundle again with "
        "this release");
  }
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

/// For a texture, a surface or a tensor map.
void pack_object(const Slot& slot, std::span<const std::byte> bytes, DType type, bool writes,
                 const DeviceState& device, Needs& needs) {
  const Parameter& parameter = slot.parameter();
  const bool fits =
      parameter.kind == Parameter::Kind::untyped
          ? parameter.dtype.size() == bytes.size()
          : parameter.kind == Parameter::Kind::value && passes_for(type, parameter.dtype);
  const DeviceState* home = device_behind(*slot.argument);
  if (!fits || home == nullptr) slot.refuse();
  if (home != &device)
    slot.refuse(fmt::format(" on {}, but the launch is on {}", home->id(), device.id()));
  std::memcpy(slot.bytes, bytes.data(), bytes.size());
  add_needs_behind(needs, *slot.argument, writes);
}

std::string list_of(const std::vector<Parameter>& parameters) {
  return Signature{"", parameters}.declaration();
}

void flatten(const Signature& signature, std::size_t position, const Parameter& parameter,
             const ArgumentRef& given, Leaves& leaves) {
  const ArgumentRef& argument = passed(given);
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
    case ArgumentKind::tensor_map:
      return device_behind(argument) != nullptr ? "a tensor map" : "an empty TensorMap handle";
    case ArgumentKind::carrier:
      return "a value from with_arrays";
    case ArgumentKind::null:
      return "nullptr";
    default:
      return static_cast<const char*>(argument.object);
  }
}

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
    plan.vectors.push_back(convention.version == plain_convention ? cuda_vector_behind(each.type)
                                                                  : std::nullopt);
    // Arrays for a pointer with a more aligned equivalent type need their alignment checked.
    const bool is_plain_pointer = each.kind == Parameter::Kind::pointer &&
                                  each.equivalent.alignment() <= each.dtype.alignment();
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

Variant best_variant(const PackingPlan& plan, std::span<const ArgumentRef> arguments,
                     bool is_cuda) {
  Variant best = Variant::contiguous;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Elements* array = elements_in(arguments[i]);
    if (array == nullptr) continue;
    if (array->layout != Layout::contiguous) return Variant::general;
    if (plan.convention->aligns_dense_views && plan.leaves[i].rank > 0 &&
        !array->is_dense_aligned())
      return Variant::general;
    if (is_cuda && plan.leaves[i].rank > 1 && !array->is_narrow()) best = Variant::large;
  }
  return best;
}

[[gnu::hot]] DeviceState* device_of(std::span<const ArgumentRef> arguments, bool& has_pinned) {
  DeviceState* of_raw = nullptr;
  for (const ArgumentRef& argument : arguments) {
    if (const Elements* array = elements_in(argument)) {
      if (!array->is_pinned) return array->device;
      has_pinned = true;
    }
    if (DeviceState* inner = argument.kind == ArgumentKind::pack
                                 ? device_of(fields_in(argument), has_pinned)
                                 : nullptr)
      return inner;
    if (argument.kind == ArgumentKind::texture || argument.kind == ArgumentKind::tensor_map)
      return device_behind(argument);
    if (const Carrier* carrier = carrier_in(argument)) {
      for (const auto part : {std::span(&carrier->value, 1), carrier->writes, carrier->reads}) {
        if (DeviceState* inner = device_of(part, has_pinned)) return inner;
      }
    }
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
      const ArrayObject& object = texture_in(arguments[i]);
      pack_object(slot, std::as_bytes(std::span(&object.handle, 1)), dtype_of<std::uint64_t>(),
                  object.writes, device, needs);
    } else if (arguments[i].kind == ArgumentKind::tensor_map) {
      const auto& map = *static_cast<const TensorMap*>(arguments[i].object);
      pack_object(slot, map.bytes(), dtype_of<std::array<std::byte, TensorMap::size_bytes>>(),
                  !map.array().is_read_only(), device, needs);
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
