#pragma once

#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// Copies between arrays of one shape and type. `stream` is a GPU's unless both are on the host.
void copy_elements(const Elements& destination, const Elements& source, StreamState& stream);

/// Whether writing the array's elements could change its index arrays.
bool holds_its_indices(const Elements& array);

/// The same elements, found through copies of the index arrays as they are now, in `stream`'s
/// order. The array must have elements.
Elements with_indices_copied(const Elements& array, StreamState& stream);

/// Calls `work` with `stream`; or, if that is the CPU's and `device` is a GPU, with one of the
/// GPU's own, and then waits, as work on a CPU stream has run when the call returns.
void on_capable_stream(StreamState& stream, DeviceState& device,
                       FunctionRef<void(StreamState&)> work);

/// The widest unit, up to 16 bytes, in which the array's elements can be moved.
int word_bytes(const Elements& array);

/// Where work on `stream` reports a bad index in `array`; null if it has no indices.
IndexFault* fault_for(const Elements& array, StreamState& stream);

}  // namespace kjit::detail
