#pragma once

// The memory that a kernel reaches through an argument which is no array itself: a texture, a
// tensor map, or a value from `kjit::with_arrays`.

#include "kjit/argument.hpp"
#include "runtime/array/array_state.hpp"

namespace kjit::detail {

inline const Carrier* carrier_in(const ArgumentRef& argument) {
  return argument.kind == ArgumentRef::Kind::carrier ? static_cast<const Carrier*>(argument.object)
                                                     : nullptr;
}

/// What the kernel is given, without any arrays that are carried along.
inline const ArgumentRef& passed(const ArgumentRef& argument) {
  const ArgumentRef* inner = &argument;
  while (const Carrier* carrier = carrier_in(*inner)) inner = &carrier->value;
  return *inner;
}

/// The ordinary array that an argument is, or lies over; else null.
const AnyArray* array_behind(const ArgumentRef& argument);

/// The device of an array, a texture, a surface or a tensor map; null for an empty handle, or
/// anything else.
DeviceState* device_behind(const ArgumentRef& argument);

/// Adds the memory of any of those.
void add_needs_behind(Needs& needs, const ArgumentRef& argument, bool writes);

/// Adds what a launch's arguments, and the members of its packs, carry. Throws ArgumentError.
void add_carried_needs(Needs& needs, std::span<const ArgumentRef> arguments,
                       const DeviceState& device, const std::string& kernel);

/// Every array that the arguments are or carry, for the CPU's checks.
std::vector<NamedArray> named_arrays(const std::vector<Parameter>& parameters,
                                     std::span<const ArgumentRef> arguments);

}  // namespace kjit::detail
