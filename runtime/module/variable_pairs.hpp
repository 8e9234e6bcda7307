#pragma once

#include "runtime/module/module_state.hpp"

namespace kjit::detail {

/// A variable that two builds of a module both have, with one name and type.
struct VariablePair {
  std::string name;
  Elements from;
  Elements to;
  /// Whether its value belongs to the module, and not to one build of it. That of a constant does
  /// not, nor one that starts as an address in the loaded code.
  bool is_state = false;
  /// Whether both give it the same initial value.
  bool starts_alike = false;
  MemberMap members{};

  bool needs_copy() const { return is_state && from.data() != to.data(); }
};

/// A pointer, a struct that could have one, or an integer that could be one.
inline bool may_hold_addresses(DType type) {
  return type.alignment() >= alignof(void*) && !type.has_components() &&
         (type.kind() == DType::Kind::opaque || type.kind() == DType::Kind::unsigned_integer);
}

/// Loads what holds them on that device.
std::vector<VariablePair> pair_variables(ModuleState& from, ModuleState& to, DeviceState& device);

}  // namespace kjit::detail
