#pragma once

#include "kjit/create.hpp"
#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// Throws ArgumentError for `void`.
void check_element_type(DType type);

std::shared_ptr<Allocation> allocate_in(const Place& place, std::size_t bytes);

/// New memory for all the elements that `walk` can reach.
Elements allocate_for(Walk walk, DType type, const Place& place);

}  // namespace kjit::detail
