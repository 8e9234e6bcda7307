#include <algorithm>

#include "runtime/array/buckets.hpp"
#include "runtime/array/create.hpp"

namespace kjit {

namespace detail {
namespace {

/// Zeros in `model`'s layout: the same strides, index arrays and positions.
Elements zeros_in_layout(const Elements& model, const Place& place) {
  if (model.walk.array.bucket_count == 0) {
    Elements array = allocate_for(model.arrangement(), model.dtype, place);
    const Elements all =
        elements_over(array.memory, dtype_of<std::byte>(), array.memory->bytes(), place.is_pinned);
    make_array(all).zero();
    array.parts = model.parts;
    return array;
  }
  std::vector<Elements> buckets;
  for (const Part& part : model.parts) {
    if (!part.is_table)
      buckets.push_back(state_of(
          zeros(model.dtype, (part.bytes.end - part.bytes.begin) / model.dtype.size(), place)));
  }
  return with_buckets(model, buckets);
}

}  // namespace
}  // namespace detail

void AnyArray::enable_grad() const {
  if (!has_grad())
    detail::state_of(*this).set_gradient(std::make_shared<detail::ArrayState>(
        detail::zeros_in_layout(detail::state_of(*this), place())));
}

}  // namespace kjit
