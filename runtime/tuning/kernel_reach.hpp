#pragma once

#include "kjit/argument.hpp"
#include "kjit/parameter.hpp"
#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// All the memory that a launch's arguments lead to.
struct KernelReach {
  struct Array {
    std::string name;
    Elements elements;
    /// What its elements are best compared as.
    DType type;
    bool is_written;
    /// The kernel finds it through an address in a value, which kjit cannot change.
    bool is_fixed;
  };

  std::vector<Array> arrays;
  /// Those of surfaces, by name.
  std::vector<std::pair<std::string, CudaArray>> texels;
};

/// The arguments have been checked against the signature. Throws ArgumentError if one holds an
/// address of `stream`'s device whose array was not declared.
KernelReach reach_of(const Signature& signature, std::span<const ArgumentRef> arguments,
                     StreamState& stream);

}  // namespace kjit::detail
