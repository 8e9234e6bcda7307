// AnyArray's questions and views.

#include "runtime/array/array_state.hpp"
#include "runtime/array/gradient.hpp"
#include "runtime/plan/views.hpp"

namespace kjit {
namespace {

using detail::Access;
using detail::Elements;
using detail::state_of;

/// Makes the same change to an array and to its gradient.
AnyArray view(const AnyArray& array, FunctionRef<void(Elements&)> change) {
  const auto changed = [&](Elements elements) {
    change(elements);
    return std::make_shared<detail::ArrayState>(std::move(elements));
  };
  auto state = changed(state_of(array));
  if (const auto gradient = state_of(array).gradient()) state->set_gradient(changed(*gradient));
  return Access::make<AnyArray>(std::move(state), array.is_read_only());
}

const Elements& checked_index(const AnyArray& indices, const Elements& array) {
  const Elements& index = state_of(indices);
  const bool is_plain = index.layout == Layout::contiguous || index.layout == Layout::strided;
  if ((index.dtype != dtype_of<std::int32_t>() && index.dtype != dtype_of<std::int64_t>()) ||
      index.walk.rank != 1 || !is_plain) {
    fail<ArgumentError>(
        "an index array must be a contiguous or strided 1-D array of int32 or int64, got {}",
        index.describe());
  }
  if (index.device != array.device) {
    fail<ArgumentError>("an index array must be on its array's device, {}, but is on {}",
                        array.device->id(), index.device->id());
  }
  return index;
}

}  // namespace

DType AnyArray::dtype() const { return state_ ? state_->dtype : DType(); }
Device AnyArray::device() const { return state_of(*this).device->handle(); }
Place AnyArray::place() const { return is_pinned() ? Place(pinned) : Place(device()); }
int AnyArray::rank() const { return shape().rank(); }
std::int64_t AnyArray::size() const { return state_ ? state_->size : 0; }
std::size_t AnyArray::size_bytes() const { return state_ ? state_->bytes() : 0; }
Layout AnyArray::layout() const { return state_of(*this).layout; }
bool AnyArray::is_pinned() const { return state_ && state_->is_pinned; }

const Shape& AnyArray::shape() const {
  static constexpr Shape none;
  return state_ ? state_->shape : none;
}

Strides AnyArray::strides() const {
  if (!state_) return {};
  check_whole_strides(state_->walk, "strides(), unlike byte_strides(),");
  return strides_of(state_->arrangement());
}

Strides AnyArray::byte_strides() const {
  return state_ ? strides_of(with_byte_strides(state_->arrangement())) : Strides();
}

void* AnyArray::data() const {
  if (!state_) return nullptr;
  if (state_->layout == Layout::indexed || state_->layout == Layout::bucketed) {
    fail<ArgumentError>("an indexed or bucketed array has no single address; clone it first");
  }
  return state_of(*this).data();
}

[[gnu::hot]] void AnyArray::expect(DType type, bool writable) const {
  if (state_ && (state_->dtype != type || (writable && read_only_))) {
    fail<ArgumentError>("expected an Array<{}{}>, got {}", writable ? "" : "const ", type.name(),
                        state_of(*this).describe(read_only_));
  }
}

AnyArray AnyArray::slice(const Slice& first, const Slice& second, const Slice& third,
                         const Slice& fourth) const {
  return view(*this, [&](Elements& array) {
    int dimension = 0;
    for (const Slice* part : {&first, &second, &third, &fourth}) {
      if (*part != Slice()) array.arrange(detail::sliced(array.arrangement(), dimension, *part));
      ++dimension;
    }
  });
}

AnyArray AnyArray::slice_along(int dimension, const Slice& part) const {
  return view(*this, [&](Elements& array) {
    array.arrange(detail::sliced(array.arrangement(), dimension, part));
  });
}

AnyArray AnyArray::select(int dimension, std::int64_t index) const {
  return view(*this, [&](Elements& array) {
    array.arrange(detail::selected(array.arrangement(), dimension, index));
  });
}

AnyArray AnyArray::transpose() const {
  Shape order;
  for (int d = rank() - 1; d >= 0; --d) order.push_back(d);
  return transpose(order);
}

AnyArray AnyArray::transpose(const Shape& order) const {
  return view(
      *this, [&](Elements& array) { array.arrange(detail::permuted(array.arrangement(), order)); });
}

AnyArray AnyArray::reshape(const Shape& shape) const {
  return view(
      *this, [&](Elements& array) { array.arrange(detail::reshaped(array.arrangement(), shape)); });
}

AnyArray AnyArray::indexed(const std::vector<AnyArray>& indices) const {
  return view(*this, [&](Elements& array) {
    for (std::size_t d = 0; d < indices.size(); ++d) {
      if (!indices[d]) continue;
      const Elements& index = checked_index(indices[d], array);
      array.arrange(detail::indexed(array.arrangement(), static_cast<int>(d), index.walk));
      array.parts.push_back({index.memory, index.extent_in_memory(), true});
    }
  });
}

AnyArray AnyArray::reinterpret(DType type) const {
  return view(*this, [&](Elements& array) {
    const detail::Walk walk = detail::reinterpreted(array.arrangement(), array.dtype, type);
    array.dtype = type;
    array.arrange(walk);
  });
}

bool AnyArray::has_grad() const { return state_ && state_of(*this).gradient(); }

AnyArray AnyArray::grad() const { return {state_of(*this).gradient(), read_only_}; }

void AnyArray::set_grad(const AnyArray& gradient) const {
  detail::ArrayState& array = state_of(*this);
  if (!gradient) return array.set_gradient(nullptr);
  const Elements& given = detail::writable_state_of(gradient, "set_grad");
  if (given.dtype != array.dtype || given.shape != array.shape || given.device != array.device) {
    fail<ArgumentError>("the gradient of {} on {} must be the same, got {} on {}", array.describe(),
                        array.device->id(), given.describe(), given.device->id());
  }
  if (given.layout != array.layout ||
      (array.layout == Layout::strided && gradient.byte_strides() != byte_strides())) {
    fail<ArgumentError>(
        "a gradient must have its array's layout and strides; enable_grad makes one that does");
  }
  array.set_gradient(std::make_shared<detail::ArrayState>(given));
  detail::note_gradient_of(*this);
}

void AnyArray::synchronize() const {
  wait_on_host(state_of(*this), true);
  state_->device->tidy();
  detail::throw_failure_in({&state_of(*this)});
}

}  // namespace kjit
