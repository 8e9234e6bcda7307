#pragma once

#include <kjit/kjit.hpp>
#include <vector>

#include "run_inputs.hpp"

// Matches the words of `kjit run` with a kernel's parameters.
namespace tools {

/// With one parameter for each of `count` words. Throws ArgumentError for another count.
kjit::Signature signature_of(const kjit::Kernel& kernel, std::size_t count);

/// One for each parameter: the members of a struct that holds Views become one pack.
std::vector<kjit::Argument> arguments_for(const kjit::Kernel& kernel,
                                          std::span<const Input> inputs);

/// The instantiation that the words call for. If there is none it is `kernel`, whose launch then
/// says why.
kjit::Kernel instantiate(const kjit::Kernel& kernel, const std::vector<Word>& words);

}  // namespace tools
