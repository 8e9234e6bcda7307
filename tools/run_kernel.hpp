#pragma once

#include <kjit/kjit.hpp>
#include <vector>

#include "run_inputs.hpp"

// Matches the words of `kjit run` with a kernel's parameters.
namespace tools {

/// With one parameter for each of `count` words. Throws ArgumentError for another count.
kjit::Signature signature_of(const kjit::Kernel& kernel, std::size_t count);

struct BoundKernel {
  /// The instantiation that the words call for.
  kjit::Kernel kernel;
  /// One for each word.
  std::vector<Input> inputs;
  /// One for each parameter: the members of a struct that holds Views become one pack.
  std::vector<kjit::Argument> values;
};

BoundKernel bind_words(const kjit::Kernel& kernel, const std::vector<std::string>& texts);

}  // namespace tools
