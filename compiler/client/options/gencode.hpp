#pragma once

#include <string>
#include <vector>

#include "kjit/target.hpp"

namespace kjit {

/// The targets that serve for a value of `-gencode`, such as
/// `arch=compute_90,code=[sm_90,compute_90]`. Empty if it is malformed.
///
/// NVRTC has one architecture where nvcc has two. The source sees `arch`, so that one is kept:
/// `arch=compute_80,code=sm_86` gives `sm_80`, and `arch=compute_80,code=sm_90` gives `compute_80`.
std::vector<Target> read_gencode(std::string entry);

}  // namespace kjit
