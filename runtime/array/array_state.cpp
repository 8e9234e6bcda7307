#include "runtime/array/array_state.hpp"

#include <algorithm>
#include <array>

#include "runtime/backend/cuda/cuda_backend.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit::detail {

void Elements::arrange(const Walk& new_walk) {
  walk = with_whole_strides(new_walk);
  shape = shape_of(walk);
  size = element_count(shape, dtype.size());
  layout = layout_of(walk);
  if (walk.rank == 0) walk.array.axes[walk.rank++] = {.extent = 1, .stride = 1};
}

Walk Elements::arrangement() const {
  Walk exact = walk;
  exact.rank = shape.rank();
  return exact;
}

[[gnu::hot]] void Elements::cover(std::shared_ptr<Allocation> all, DType type, const Shape& extents,
                                  bool in_pinned_memory) {
  dtype = type;
  device = &all->device();
  is_pinned = in_pinned_memory;
  shape = extents;
  walk.element_bytes = static_cast<std::int64_t>(type.size());
  walk.rank = extents.rank();
  walk.array.data = all->data();
  size = 1;
  for (int d = walk.rank - 1; d >= 0; size *= extents[d--]) {
    walk.array.axes[d].extent = extents[d];
    walk.array.axes[d].stride = size;
  }
  if (walk.rank == 0) [[unlikely]]
    arrange(walk);
  memory = std::move(all);
}

std::string Elements::describe(bool read_only) const {
  return fmt::format("Array<{}{}> of shape {}", read_only ? "const " : "", dtype.name(),
                     shape.to_string());
}

void ArrayState::set_gradient(std::shared_ptr<ArrayState> gradient) {
  const std::lock_guard lock(mutex_);
  gradient_.swap(gradient);
  has_gradient_ = gradient_ != nullptr;
}

[[gnu::noinline]] ArrayState& ArrayState::after_moves() {
  const std::lock_guard lock(place->mutex);
  ArrayState& last = moved_ ? *moved_ : *this;
  if (last.memory == place->memory) return last;
  Elements elements = *this;
  elements.memory = place->memory;
  elements.variable_start = place->start;
  elements.walk.array.data = place->start + (static_cast<std::byte*>(data()) - variable_start);
  auto next = std::make_shared<ArrayState>(std::move(elements));
  next->set_gradient(last.gradient());
  next->moved_ = std::exchange(moved_, next);
  return *next;
}

void wait_on_host(const Elements& array, bool writes) {
  Needs needs;
  add_needs(needs, array, writes);
  for (const Need& need : needs.items()) wait_on_host(*need.resource, need.writes);
}

void throw_failure_in(std::initializer_list<const Elements*> arrays) {
  Needs needs;
  for (const Elements* array : arrays) {
    if (array != nullptr) add_needs(needs, *array, false);
  }
  Watches::throw_failure(Wait::for_arrays(needs.items()));
}

bool is_within_reach(const Elements& array, const DeviceState& device) {
  const auto is_pinned = [](const Part& part) {
    return part.bytes.begin == part.bytes.end ||
           locate_memory(reinterpret_cast<const void*>(part.bytes.begin)).is_pinned;
  };
  return array.device == &device ||
         (device.is_cuda() && array.is_pinned && std::ranges::all_of(array.parts, is_pinned));
}

bool overlaps(const Elements& destination, const Elements& source) {
  struct Range {
    Bytes bytes;
    bool is_written;
  };
  SmallList<Range, 16> ranges;
  for (const bool is_written : {true, false}) {
    const Elements* array = is_written ? &destination : &source;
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
  Elements elements;
  elements.cover(std::move(memory), type, shape, is_pinned);
  return elements;
}

Elements borrow_host(const void* data, DType type, const Shape& shape) {
  auto memory = std::make_shared<Allocation>(cpu_device(), Allocation::Kind::foreign,
                                             const_cast<void*>(data), 0);
  return elements_over(std::move(memory), type, shape, locate_memory(data).is_pinned);
}

AnyArray make_array(Elements elements, bool read_only) {
  return Access::make<AnyArray>(std::make_shared<ArrayState>(std::move(elements)), read_only);
}

}  // namespace kjit::detail
