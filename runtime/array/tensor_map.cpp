#include "kjit/tensor_map.hpp"

#include "runtime/array/array_state.hpp"

namespace kjit {

TensorMap::TensorMap(const AnyArray& over, const TensorMapOptions& options) : array_(over) {
  const detail::Elements& elements = detail::state_of(over);
  elements.device->backend().encode_tensor_map(
      plan_tensor_map(elements.walk, elements.dtype, options), bytes_);
}

}  // namespace kjit
