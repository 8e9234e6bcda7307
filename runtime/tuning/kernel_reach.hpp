#pragma once

#include "kjit/argument.hpp"
#include "runtime/tuning/contender.hpp"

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
    MemberMap members{};
  };

  std::vector<Array> arrays;
  /// Those of surfaces, by name.
  std::vector<std::pair<std::string, CudaArray>> texels;
};

/// The arguments have been checked. Throws ArgumentError if one of them, or of the module's
/// variables, holds an address of `stream`'s device whose array was not declared.
KernelReach reach_of(const Contender& contender, std::span<const ArgumentRef> arguments,
                     StreamState& stream);

}  // namespace kjit::detail
