#pragma once

#include <vector>

#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// One array over several contiguous 1-D ones. Throws ArgumentError.
Elements join_buckets(const std::vector<Elements>& buckets);

}  // namespace kjit::detail
