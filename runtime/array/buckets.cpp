#include "runtime/array/buckets.hpp"

#include <algorithm>

#include "kjit/create.hpp"
#include "runtime/array/copy.hpp"

namespace kjit {

namespace detail {
namespace {

/// The table of a bucketed array. It is filled now, also during a capture.
Part make_table(DeviceState& device, bool is_pinned, const std::vector<abi::Bucket>& buckets) {
  const std::size_t bytes = buckets.size() * sizeof(abi::Bucket);
  StreamState& stream = device.service_stream();
  const Elements table =
      elements_over(is_pinned ? allocate_pinned(bytes) : allocate(stream, bytes, Purpose::internal),
                    dtype_of<abi::Bucket>(), buckets.size(), is_pinned);
  copy_elements(table, borrow_host(buckets.data(), table.dtype, table.shape), stream);
  return {table.memory, table.extent_in_memory(), true};
}

}  // namespace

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
  array.parts.push_back(make_table(*array.device, array.is_pinned, table));
  Walk walk = make_walk(array.parts.back().memory->data(), array.dtype.size(), size);
  walk.array.bucket_count = static_cast<std::int64_t>(table.size());
  array.arrange(walk);
  return array;
}

Elements with_buckets(const Elements& model, const std::vector<Elements>& buckets) {
  Elements array = join_buckets(buckets);
  Walk walk = model.arrangement();
  walk.array.data = array.data();
  array.arrange(walk);
  std::ranges::copy_if(model.parts, std::back_inserter(array.parts), &Part::is_table);
  return array;
}

}  // namespace detail

AnyArray bucketed(const std::vector<AnyArray>& buckets) {
  if (buckets.empty())
    fail<ArgumentError>("a bucketed array needs at least one bucket, which may have no elements");
  const auto join = [&](auto pick) {
    std::vector<detail::Elements> parts;
    parts.reserve(buckets.size());
    for (const AnyArray& bucket : buckets) parts.push_back(detail::state_of(pick(bucket)));
    return detail::make_array(join_buckets(parts),
                              std::ranges::any_of(buckets, &AnyArray::is_read_only));
  };
  AnyArray array = join(std::identity());
  if (std::ranges::all_of(buckets, &AnyArray::has_grad)) {
    detail::state_of(array).set_gradient(
        detail::Access::pointer(static_cast<const AnyArray&>(join(std::mem_fn(&AnyArray::grad)))));
  }
  return array;
}

}  // namespace kjit
