#pragma once

#include "kjit/any_array.hpp"

struct DLManagedTensor;

// Sharing arrays with other libraries, with no copy. Include <dlpack/dlpack.h> to look inside one.
namespace kjit {

/// Takes ownership of a DLPack tensor, with no copy. Its deleter runs as that of `wrap` does. This
/// does not wait: the caller must order the producer's work on the tensor.
///
/// Throws ArgumentError for a type, rank or device that kjit lacks. The tensor is then still the
/// caller's.
KJIT_API AnyArray from_dlpack(DLManagedTensor* tensor);

/// Exports an array as a DLPack tensor, with no copy, after waiting for kjit's work on it. The
/// array stays alive until the tensor's deleter is called. Pinned memory is exported as ordinary
/// CPU memory.
///
/// Throws ArgumentError unless the array is writable, contiguous or strided, and holds numbers.
KJIT_API DLManagedTensor* to_dlpack(const AnyArray& array);
/// The same, but makes the stream that the consumer will use wait, instead of the caller.
KJIT_API DLManagedTensor* to_dlpack(const AnyArray& array, const Stream& consumer);

}  // namespace kjit
