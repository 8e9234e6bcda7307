#pragma once

#include <functional>
#include <memory>

#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

/// One block of memory. It is released after the queued work that uses it.
class Allocation : public Resource {
 public:
  enum class Kind : std::uint8_t {
    pool,
    plain,  ///< From the back end: cuMemAlloc, or the heap.
    pinned,
    object,   ///< A module or a CUDA array, which the deleter holds.
    foreign,  ///< The program's own, or from its allocator.
  };

  Allocation(DeviceState& device, Kind kind, void* data, std::size_t bytes,
             std::function<void()> deleter = {})
      : device_(&device), kind_(kind), data_(data), bytes_(bytes), deleter_(std::move(deleter)) {}
  ~Allocation() override;

  /// Memory from the pool, in `stream`'s order. Null if there is none, or if the stream captures.
  static std::shared_ptr<Allocation> from_pool(StreamState& stream, std::size_t bytes);

  DeviceState& device() const { return *device_; }
  Kind kind() const { return kind_; }
  void* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }

 private:
  /// False if that would mean waiting.
  bool free_in_stream_order();
  void release_when_idle(std::function<void()> action);

  DeviceState* device_;
  Kind kind_;
  void* data_;
  std::size_t bytes_;
  std::function<void()> deleter_;
};

enum class Purpose : std::uint8_t {
  array,     ///< The program asked for it. A capture refuses that while the pool is off.
  internal,  ///< kjit's own.
  /// kjit's own, which a captured copy to another device must reach with no pool access.
  internal_for_peer,
};

/// Memory on `stream`'s device, usable in that stream's order. Throws OutOfMemoryError.
std::shared_ptr<Allocation> allocate(StreamState& stream, std::size_t bytes, Purpose purpose);

/// Frees all that is waiting to be freed, for an allocation that has failed. It waits.
void give_back_unused(DeviceState& device);

/// Page-locked host memory. With no GPU there is nothing to lock it for, and it is plain memory.
std::shared_ptr<Allocation> allocate_pinned(std::size_t bytes);

}  // namespace kjit::detail
