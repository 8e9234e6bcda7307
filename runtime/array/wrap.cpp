// Arrays over memory that the program owns.

#include "runtime/array/create.hpp"
#include "runtime/backend/cuda/cuda_backend.hpp"

namespace kjit {

AnyArray wrap(DType type, void* data, const Shape& shape, const Strides& strides, Device device,
              std::function<void()> deleter) {
  detail::check_element_type(type);
  detail::Elements array{.dtype = type, .device = &detail::state_of(device)};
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
  array.memory = std::make_shared<detail::Allocation>(
      *array.device, detail::Allocation::Kind::foreign, data, 0, std::move(deleter));
  return detail::make_array(std::move(array));
}

}  // namespace kjit
