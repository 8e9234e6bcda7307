#include "kjit/create.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kjit/copy.hpp"
#include "runtime/copy.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/numbers.hpp"
#include "runtime/registry.hpp"

namespace kjit {
namespace {

using detail::Allocation;
using detail::DeviceState;
using detail::Elements;
using detail::state_of;
using detail::Walk;

void check_type(DType type) {
  if (type.size() == 0) fail<ArgumentError>("an array needs an element type, got void");
}

std::shared_ptr<Allocation> allocate_in(const Place& place, std::size_t bytes) {
  if (place.is_pinned) return detail::allocate_pinned(bytes);
  return allocate(state_of(detail::this_stream(state_of(place.device))), bytes,
                  detail::Purpose::array);
}

/// New memory for all the elements that `walk` can reach.
Elements allocate_for(Walk walk, DType type, const Place& place) {
  const detail::Span span = detail::span_of(walk);
  Elements array{.dtype = type,
                 .device = &state_of(place.device),
                 .is_pinned = place.is_pinned,
                 .memory = allocate_in(place, static_cast<std::size_t>(span.high - span.low))};
  walk.array.data = static_cast<char*>(array.memory->data()) - span.low;
  array.arrange(walk);
  return array;
}

/// The table of a bucketed array. It is filled now, also during a capture.
detail::Part make_table(DeviceState& device, const std::vector<abi::Bucket>& buckets) {
  const std::size_t bytes = buckets.size() * sizeof(abi::Bucket);
  detail::StreamState& stream = device.service_stream();
  const Elements table = elements_over(allocate(stream, bytes, detail::Purpose::staging),
                                       dtype_of<abi::Bucket>(), buckets.size(), false);
  copy_elements(table, detail::borrow_host(buckets.data(), table.dtype, table.shape), stream);
  return {table.memory, table.extent_in_memory(), true};
}

Elements join_buckets(const std::vector<Elements>& buckets) {
  const Elements& first = buckets.front();
  Elements array{.dtype = first.dtype,
                 .device = first.device,
                 .is_pinned = std::ranges::all_of(buckets, &Elements::is_pinned)};
  std::vector<abi::Bucket> table;
  std::int64_t size = 0;
  for (const Elements& bucket : buckets) {
    if (bucket.dtype != first.dtype || bucket.device != first.device || bucket.walk.rank != 1 ||
        bucket.layout != Layout::contiguous) {
      fail<ArgumentError>(
          "each bucket must be a contiguous 1-D array of {} on {}; bucket {} is {}{} on {}",
          first.dtype.name(), first.device->id(), table.size(),
          bucket.layout == Layout::contiguous ? "" : "a non-contiguous ", bucket.describe(),
          bucket.device->id());
    }
    table.push_back({bucket.data(), size});
    array.parts.push_back({bucket.memory, bucket.extent_in_memory(), false});
    size += bucket.size;
  }
  array.parts.push_back(make_table(*array.device, table));
  Walk walk = detail::make_walk(array.parts.back().memory->data(), array.dtype.size(), size);
  walk.array.bucket_count = static_cast<std::int64_t>(table.size());
  array.arrange(walk);
  return array;
}

/// Zeros in `model`'s layout: the same strides, index arrays and positions.
Elements zeros_in_layout(const Elements& model, const Place& place) {
  Elements array;
  if (model.walk.array.bucket_count == 0) {
    array = allocate_for(model.walk, model.dtype, place);
    const Elements all =
        elements_over(array.memory, dtype_of<std::byte>(), array.memory->bytes(), place.is_pinned);
    detail::make_array(all).zero();
  } else {
    std::vector<Elements> buckets;
    for (const detail::Part& part : model.parts) {
      if (!part.is_table)
        buckets.push_back(state_of(
            zeros(model.dtype, (part.bytes.end - part.bytes.begin) / model.dtype.size(), place)));
    }
    array = join_buckets(buckets);
    Walk walk = model.walk;
    walk.array.data = array.data();
    array.arrange(walk);
  }
  std::ranges::copy_if(model.parts, std::back_inserter(array.parts), &detail::Part::is_table);
  return array;
}

AnyArray copy_to(const AnyArray& source, const Place& place) {
  const AnyArray result = empty(source.dtype(), source.shape(), place);
  if (source.has_grad()) result.set_grad(empty_like(result));
  copy(result, source);
  return result;
}

}  // namespace

Place::Place(Pinned) : device(detail::cpu_device().handle()), is_pinned(true) {}

[[gnu::hot]] AnyArray empty(DType type, const Shape& shape, const Place& place) {
  check_type(type);
  const auto bytes =
      static_cast<std::size_t>(detail::element_count(shape, type.size())) * type.size();
  return detail::Access::make<AnyArray>(
      std::make_shared<detail::ArrayState>(allocate_in(place, bytes), type, shape, place.is_pinned),
      false);
}

AnyArray empty(DType type, const Shape& shape, const Strides& strides, const Place& place) {
  check_type(type);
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
        allocate(detail::cpu_device().service_stream(), needed, detail::Purpose::staging), type,
        shape, false);
    std::memcpy(source.data(), bytes.data(), needed);
  }
  copy_elements(state_of(array), source, stream);
  if (source.is_pinned) wait_on_host(source, true);
  return array;
}

AnyArray wrap(DType type, void* data, const Shape& shape, const Strides& strides, Device device,
              std::function<void()> deleter) {
  check_type(type);
  Elements array{.dtype = type, .device = &state_of(device)};
  array.arrange(detail::make_walk(data, type.size(), shape, strides));
  if (array.size != 0) {
    if (data == nullptr || reinterpret_cast<std::uintptr_t>(data) % type.alignment() != 0) {
      fail<ArgumentError>("cannot wrap {} as {}: it is null, or not aligned to {} bytes", data,
                          array.describe(), type.alignment());
    }
    const detail::MemoryPlace found = detail::locate_memory(data);
    if (found.is_known && !found.is_pinned && !found.is_managed &&
        found.ordinal != device.ordinal()) {
      fail<ArgumentError>("cannot wrap {} for {}: it is memory of {}", data, device.id(),
                          found.ordinal < 0 ? "the host" : fmt::format("cuda:{}", found.ordinal));
    }
    array.is_pinned = found.is_pinned && device.is_cpu();
  }
  array.memory = std::make_shared<Allocation>(*array.device, Allocation::Kind::foreign, data, 0,
                                              std::move(deleter));
  return detail::make_array(std::move(array));
}

AnyArray bucketed(const std::vector<AnyArray>& buckets) {
  if (buckets.empty())
    fail<ArgumentError>("a bucketed array needs at least one bucket, which may have no elements");
  const auto join = [&](auto pick) {
    std::vector<Elements> parts;
    parts.reserve(buckets.size());
    for (const AnyArray& bucket : buckets) parts.push_back(state_of(pick(bucket)));
    return detail::make_array(join_buckets(parts),
                              std::ranges::any_of(buckets, &AnyArray::is_read_only));
  };
  AnyArray array = join(std::identity());
  if (std::ranges::all_of(buckets, &AnyArray::has_grad)) {
    state_of(array).set_gradient(
        detail::Access::pointer(static_cast<const AnyArray&>(join(std::mem_fn(&AnyArray::grad)))));
  }
  return array;
}

void AnyArray::enable_grad() const {
  if (!has_grad())
    state_of(*this).set_gradient(
        std::make_shared<detail::ArrayState>(zeros_in_layout(state_of(*this), place())));
}

AnyArray AnyArray::clone() const { return copy_to(*this, place()); }

AnyArray AnyArray::to(const Place& place) const {
  return place.device == device() && (!place.is_pinned || is_pinned()) ? *this
                                                                       : copy_to(*this, place);
}

std::int64_t detail::range_size(std::int64_t start, std::int64_t stop, std::int64_t step,
                                DType type) {
  if (step == 0) fail<ArgumentError>("arange's step cannot be 0");
  if (step > 0 ? stop <= start : stop >= start) return 0;
  const auto magnitude = [&](std::uint64_t value) { return step > 0 ? value : 0 - value; };
  const std::uint64_t steps =
      (magnitude(static_cast<std::uint64_t>(stop) - static_cast<std::uint64_t>(start)) - 1) /
      magnitude(static_cast<std::uint64_t>(step));
  const auto last = static_cast<std::int64_t>(static_cast<std::uint64_t>(start) +
                                              (steps * static_cast<std::uint64_t>(step)));
  for (const std::int64_t value : {start, last}) {
    if (!holds_exactly(type, value))
      fail<ArgumentError>("arange would reach {}, which {} cannot hold", value, type.name());
  }
  return checked(steps + 1);
}

std::int64_t detail::range_size(double start, double stop, double step, DType) {
  const double steps = std::ceil((stop - start) / step);
  if (!std::isfinite(steps) || steps >= 0x1p62)
    fail<ArgumentError>("arange from {} to {} by {} has no end", start, stop, step);
  return steps > 0 ? static_cast<std::int64_t>(steps) : 0;
}

}  // namespace kjit
