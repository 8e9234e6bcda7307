#pragma once

#include <cstdint>

#include "kjit/any_array.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

// Sharing arrays with other libraries, with no copy. Include <dlpack/dlpack.h> to look inside one.
namespace kjit {

/// Whether a reversed view may be exported. DLPack allows one, but PyTorch aborts on it.
enum class NegativeStrides : std::uint8_t {
  refuse,  ///< Exporting one throws ArgumentError.
  allow,   ///< For a consumer that is known to take them, such as NumPy.
};

/// Takes ownership of a DLPack tensor, with no copy. Its deleter runs as that of `wrap` does. This
/// does not wait: the caller must order the producer's work on the tensor.
///
/// Throws ArgumentError for a type, rank or device that kjit lacks. The tensor is then still the
/// caller's.
KJIT_API AnyArray from_dlpack(DLManagedTensor* tensor);
/// The same, for DLPack 1.x. A tensor that is marked read-only gives a read-only array. Also throws
/// ArgumentError for another major version.
KJIT_API AnyArray from_dlpack_versioned(DLManagedTensorVersioned* tensor);

/// Exports an array as a DLPack tensor, with no copy, after waiting for kjit's work on it. The
/// array stays alive until the tensor's deleter is called. Pinned memory is `kDLCUDAHost`.
///
/// Throws ArgumentError unless the array is writable, contiguous or strided, and holds numbers.
KJIT_API DLManagedTensor* to_dlpack(const AnyArray& array,
                                    NegativeStrides negative = NegativeStrides::refuse);
/// The same, but makes the stream that the consumer will use wait, instead of the caller.
KJIT_API DLManagedTensor* to_dlpack(const AnyArray& array, const Stream& consumer,
                                    NegativeStrides negative = NegativeStrides::refuse);

/// `to_dlpack`, as a tensor of DLPack 1.1. It takes a read-only array too, and marks it so.
KJIT_API DLManagedTensorVersioned* to_dlpack_versioned(
    const AnyArray& array, NegativeStrides negative = NegativeStrides::refuse);
/// The same, but makes the stream that the consumer will use wait, instead of the caller.
KJIT_API DLManagedTensorVersioned* to_dlpack_versioned(
    const AnyArray& array, const Stream& consumer,
    NegativeStrides negative = NegativeStrides::refuse);

}  // namespace kjit
