#pragma once

#include <vector>

#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// One array over several contiguous 1-D ones. Throws ArgumentError.
Elements join_buckets(const std::vector<Elements>& buckets);

/// A bucketed array that is arranged and indexed as `model` is, over other buckets of the same
/// sizes.
Elements with_buckets(const Elements& model, const std::vector<Elements>& buckets);

}  // namespace kjit::detail
