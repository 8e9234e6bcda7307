#pragma once

#include <span>

#include "kjit/argument.hpp"
#include "runtime/array_state.hpp"

namespace kjit::detail {

/// How one variant of a kernel takes its arguments.
struct PackingPlan {
  const Signature* signature = nullptr;
  Variant variant = Variant::general;
  ParameterLayout layout;
};

/// The most specialised variant that the arguments allow.
Variant best_variant(std::span<const ArgumentRef> arguments);

/// The device that the arguments call for; null if they have no say.
DeviceState* device_of(std::span<const ArgumentRef> arguments);

/// Checks the arguments of a launch on `device`, writes them to `buffer`, and adds the memory that
/// they use to `needs`. Throws ArgumentError.
void pack(const PackingPlan& plan, std::span<const ArgumentRef> arguments,
          const DeviceState& device, std::byte* buffer, Needs& needs);

}  // namespace kjit::detail
