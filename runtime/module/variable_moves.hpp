#pragma once

#include "runtime/module/module_state.hpp"

namespace kjit::detail {

/// Gives the variables of `to` the values that they have in `from`. Arrays and graphs that refer to
/// the old ones follow, and so do addresses of them that a variable holds.
void move_variables(ModuleState& from, ModuleState& to);

}  // namespace kjit::detail
