#pragma once

#include <optional>
#include <span>

#include "kjit/target.hpp"

namespace kjit {

/// What to build for a GPU of `capability` (90 for 9.0) with a compiler that knows `supported`:
/// a cubin of the same major version, else PTX. Nothing if the GPU is older than all of them.
std::optional<Target> best_target(int capability, std::span<const int> supported);

}  // namespace kjit
