#pragma once

#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// Copies between arrays of one shape and type. `stream` is a GPU's unless both are on the host.
void copy_elements(const Elements& destination, const Elements& source, StreamState& stream);

/// Waits, and gives the elements in row-major order. It throws none of the work's errors.
std::string bytes_on_host(const Elements& array, StreamState& stream);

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

/// Calls `work`, which queues a copy or a fill in `stream`'s order, with the place where that
/// reports an index out of range. `source` is null for a fill.
void with_index_check(const Elements& destination, const Elements* source, StreamState& stream,
                      FunctionRef<void(IndexFault*)> work);

/// Whether a copy or a fill has run by the time that its call returns, and so counts as a wait.
inline bool ends_in_call(const Elements& destination, StreamState& stream) {
  return (!stream.device().is_cuda() || destination.is_pageable()) && !stream.capture();
}

}  // namespace kjit::detail
