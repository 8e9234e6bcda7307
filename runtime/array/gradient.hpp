#pragma once

#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// Notes an array that was given a gradient. A tape must find it even if it meets only a view that
/// was made earlier, or a kernel that names the variable.
void note_gradient_of(const AnyArray& array);

/// Those that are still alive.
std::vector<AnyArray> arrays_given_gradients();

}  // namespace kjit::detail
