#pragma once

#include <string>
#include <vector>

namespace kjit {

/// Guesses the qualified names of the plain kernels that a CUDA source defines, from its tokens
/// alone. The compile that follows confirms them; a wrong or missing guess only costs a second one.
///
///   namespace n { extern "C" __global__ void k(float*) {} }   n::k
std::vector<std::string> guess_kernels(const std::string& source);

}  // namespace kjit
