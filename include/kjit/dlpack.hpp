#pragma once

#include "kjit/any_array.hpp"

struct DLManagedTensor;

// Sharing arrays with other libraries, with no copy. Include <dlpack/dlpack.h> to look inside one.
namespace kjit {

/// Takes over a tensor, whose deleter then runs as `wrap`'s does. If this throws ArgumentError, for
/// a type, rank or device that kjit lacks, the tensor is still the caller's. The producer's work on
/// it is foreign work, which the caller must order.
KJIT_API AnyArray from_dlpack(DLManagedTensor* tensor);

/// Lends out a writable, contiguous or strided array of numbers, until the tensor's deleter is
/// called. Waits for kjit's work on it; or, given the stream that the consumer will use, makes
/// that stream wait instead.
KJIT_API DLManagedTensor* to_dlpack(const AnyArray& array);
KJIT_API DLManagedTensor* to_dlpack(const AnyArray& array, const Stream& consumer);

}  // namespace kjit
