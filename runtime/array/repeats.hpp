#pragma once

// Copies to a destination that may name one element several times.

#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// False only if each position of the array is another element.
bool may_repeat(const Elements& array);

/// Queues the copy on a stream of the arrays' device, so that each element gets one source whole.
void submit_copy(StreamState& stream, const CopyPlan& plan, Needs& needs);

}  // namespace kjit::detail
