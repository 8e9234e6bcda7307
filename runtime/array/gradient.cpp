#include "runtime/array/gradient.hpp"

#include <algorithm>

#include "runtime/array/buckets.hpp"
#include "runtime/array/create.hpp"
#include "runtime/stream/recorder.hpp"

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

struct GivenGradients {
  Mutex mutex;
  std::vector<std::weak_ptr<ArrayState>> arrays;
};

GivenGradients& given_gradients() {
  static auto* const all = new GivenGradients;
  return *all;
}

}  // namespace

void note_gradient_of(const AnyArray& array) {
  auto& [mutex, arrays] = given_gradients();
  const std::lock_guard lock(mutex);
  if (arrays.size() == arrays.capacity()) {
    std::ranges::sort(arrays, std::owner_less());
    const auto are_one = [](const auto& a, const auto& b) { return !a.owner_before(b); };
    arrays.erase(std::ranges::unique(arrays, are_one).begin(), arrays.end());
    std::erase_if(arrays, std::mem_fn(&std::weak_ptr<ArrayState>::expired));
    arrays.reserve(2 * arrays.size());
  }
  arrays.push_back(Access::pointer(array));
}

std::vector<AnyArray> arrays_given_gradients() {
  std::vector<AnyArray> alive;
  auto& [mutex, arrays] = given_gradients();
  const std::lock_guard lock(mutex);
  for (const std::weak_ptr<ArrayState>& each : arrays) {
    if (auto array = each.lock()) alive.push_back(Access::make<AnyArray>(std::move(array), true));
  }
  return alive;
}

}  // namespace detail

void AnyArray::enable_grad() const {
  if (has_grad()) return;
  const detail::RecorderScope unrecorded(nullptr);
  detail::state_of(*this).set_gradient(std::make_shared<detail::ArrayState>(
      detail::zeros_in_layout(detail::state_of(*this), place())));
  detail::note_gradient_of(*this);
}

}  // namespace kjit
