#pragma once

#include "compiler/worker/reading/host_code.hpp"
#include "compiler/worker/reading/host_needs.hpp"

namespace kjit::reading {

/// What is known of a declaration that device code may use.
struct Wanted {
  const Declaration* declaration;
  HostNeeds needs;
  /// Code that stays has its name.
  bool is_named = false;
  /// It, or a function of its name in another class, is virtual.
  bool is_virtual = false;
};

/// How much of it can stay.
Fate fate_of(const Tokens& tokens, const Wanted& wanted);

}  // namespace kjit::reading
