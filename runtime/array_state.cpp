#include "runtime/array_state.hpp"

#include <algorithm>
#include <array>

#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/registry.hpp"

namespace kjit::detail {

void Elements::arrange(const Walk& new_walk) {
  walk = new_walk;
  shape = shape_of(walk);
  size = element_count(shape, dtype.size());
  layout = layout_of(walk);
}

Bytes Elements::extent_in_memory() const {
  const auto address = reinterpret_cast<std::uintptr_t>(data());
  if (layout == Layout::contiguous) return {address, address + bytes()};
  const Span span = span_of(walk);
  return {address + static_cast<std::uintptr_t>(span.low),
          address + static_cast<std::uintptr_t>(span.high)};
}

std::string Elements::describe(bool read_only) const {
  return fmt::format("Array<{}{}> of shape {}", read_only ? "const " : "", dtype.name(),
                     shape.to_string());
}

std::shared_ptr<ArrayState> ArrayState::gradient() const {
  const std::lock_guard lock(mutex_);
  return gradient_;
}

void ArrayState::set_gradient(std::shared_ptr<ArrayState> gradient) {
  const std::lock_guard lock(mutex_);
  gradient_.swap(gradient);
}

void wait_on_host(const Elements& array, bool writes) {
  Needs needs;
  add_needs(needs, array, writes);
  for (const Need& need : needs.items()) wait_on_host(*need.resource, need.writes);
}

bool overlaps(const Elements& destination, const Elements& source) {
  struct Range {
    Bytes bytes;
    bool is_written;
  };
  SmallList<Range, 16> ranges;
  for (const Elements* array : {&destination, &source}) {
    const bool is_written = array == &destination;
    if (array->memory) ranges.push_back({array->extent_in_memory(), is_written});
    for (const Part& part : array->parts)
      ranges.push_back({part.bytes, is_written && !part.is_table});
  }
  std::ranges::sort(ranges.items(), {}, [](const Range& range) { return range.bytes.begin; });
  std::array<std::uintptr_t, 2> reached = {0, 0};  // By what is read, and by what is written.
  for (const auto& [bytes, is_written] : ranges.items()) {
    if (bytes.begin < reached[is_written ? 0 : 1]) return true;
    reached[is_written ? 1 : 0] = std::max(reached[is_written ? 1 : 0], bytes.end);
  }
  return false;
}

Elements elements_over(std::shared_ptr<Allocation> memory, DType type, const Shape& shape,
                       bool is_pinned) {
  Elements elements{.dtype = type,
                    .device = &memory->device(),
                    .is_pinned = is_pinned,
                    .memory = std::move(memory)};
  elements.arrange(make_walk(elements.memory->data(), type.size(), shape));
  return elements;
}

Elements borrow_host(const void* data, DType type, const Shape& shape) {
  auto memory = std::make_shared<Allocation>(cpu_device(), Allocation::Kind::foreign,
                                             const_cast<void*>(data), 0);
  return elements_over(std::move(memory), type, shape, locate_memory(data).is_pinned);
}

ArrayState& writable_state_of(const AnyArray& array, const char* action) {
  ArrayState& state = state_of(array);
  if (array.is_read_only())
    fail<ArgumentError>("{} needs a writable array, got {}", action, state.describe(true));
  return state;
}

AnyArray make_array(Elements elements, bool read_only) {
  return Access::make<AnyArray>(std::make_shared<ArrayState>(std::move(elements)), read_only);
}

}  // namespace kjit::detail
