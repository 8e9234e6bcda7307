#include "kjit/create.hpp"

#include <cstring>

#include "kjit/copy.hpp"
#include "runtime/array/copy.hpp"
#include "runtime/array/create.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit {

using detail::check_element_type;
using detail::Elements;
using detail::state_of;

namespace {

AnyArray copy_to(const AnyArray& source, const Place& place) {
  const AnyArray result = empty(source.dtype(), source.shape(), place);
  if (source.has_grad())
    detail::RecorderScope::current() != nullptr ? result.enable_grad()
                                                : result.set_grad(empty_like(result));
  copy(result, source);
  return result;
}

}  // namespace

void detail::check_element_type(DType type) {
  if (type.size() == 0) fail<ArgumentError>("an array needs an element type, got void");
}

std::shared_ptr<detail::Allocation> detail::allocate_in(const Place& place, std::size_t bytes) {
  if (place.is_pinned) return allocate_pinned(bytes);
  return allocate(state_of(this_stream(state_of(place.device))), bytes, Purpose::array);
}

Elements detail::allocate_for(Walk walk, DType type, const Place& place) {
  const Span span = span_of(walk);
  Elements array{.dtype = type,
                 .device = &state_of(place.device),
                 .is_pinned = place.is_pinned,
                 .memory = allocate_in(place, static_cast<std::size_t>(span.high - span.low))};
  walk.array.data = static_cast<char*>(array.memory->data()) - span.low;
  array.arrange(walk);
  return array;
}

Place::Place(Pinned) : device(detail::cpu_device().handle()), is_pinned(true) {}

[[gnu::hot]] AnyArray empty(DType type, const Shape& shape, const Place& place) {
  check_element_type(type);
  const auto bytes =
      static_cast<std::size_t>(detail::element_count(shape, type.size())) * type.size();
  return detail::Access::make<AnyArray>(
      std::make_shared<detail::ArrayState>(detail::allocate_in(place, bytes), type, shape,
                                           place.is_pinned),
      false);
}

AnyArray empty(DType type, const Shape& shape, const Strides& strides, const Place& place) {
  check_element_type(type);
  return detail::make_array(
      allocate_for(detail::make_walk(nullptr, type.size(), shape, strides), type, place));
}

AnyArray zeros(DType type, const Shape& shape, const Place& place) {
  AnyArray array = empty(type, shape, place);
  array.zero();
  return array;
}

AnyArray from_bytes(DType type, const Shape& shape, std::span<const std::byte> bytes,
                    const Place& place) {
  const auto needed =
      static_cast<std::size_t>(detail::element_count(shape, type.size())) * type.size();
  if (bytes.size() != needed)
    fail<ArgumentError>("{} of {} takes {} bytes, got {}", shape.to_string(), type.name(), needed,
                        bytes.size());
  AnyArray array = empty(type, shape, place);
  detail::StreamState& stream = state_of(detail::this_stream(state_of(place.device)));
  Elements source = detail::borrow_host(bytes.data(), type, shape);
  const bool outlives_call = stream.capture() != nullptr;
  if (outlives_call &&
      needed != 0) {  // Each replay copies again, from memory that the graph holds.
    source = elements_over(
        allocate(detail::cpu_device().service_stream(), needed, detail::Purpose::internal), type,
        shape, false);
    std::memcpy(source.data(), bytes.data(), needed);
  }
  copy_elements(state_of(array), source, stream);
  if (source.is_pinned) wait_on_host(source, true);
  return array;
}

AnyArray AnyArray::clone() const { return copy_to(*this, place()); }

AnyArray AnyArray::to(const Place& place) const {
  return place.device == device() && (!place.is_pinned || is_pinned()) ? *this
                                                                       : copy_to(*this, place);
}

}  // namespace kjit
