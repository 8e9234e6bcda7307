#include "runtime/memory/allocation.hpp"

#include <new>

#include "runtime/memory/pinned_blocks.hpp"
#include "runtime/stream/capture.hpp"
#include "runtime/stream/registry.hpp"
#include "runtime/stream/release.hpp"

namespace kjit::detail {
namespace {

using MemoryKind = Allocation::Kind;

std::shared_ptr<Allocation> from_program(DeviceState& device,
                                         const std::shared_ptr<Allocator>& allocator,
                                         std::size_t bytes) {
  void* data = nullptr;
  try {
    device.backend().run_in_context(
        [&] { data = allocator->allocate(bytes, allocation_alignment); });
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  if (data == nullptr) return nullptr;
  auto block = std::make_shared<Allocation>(
      device, MemoryKind::foreign, data, bytes, [=, backend = &device.backend()] {
        backend->run_in_context([&] { allocator->deallocate(data, bytes, allocation_alignment); });
      });
  if (reinterpret_cast<std::uintptr_t>(data) % allocation_alignment != 0) {
    fail<ArgumentError>(
        "the allocator of {} returned {}, which is not aligned to the {} bytes asked for",
        device.id(), data, allocation_alignment);
  }
  return block;
}

/// Null when there is no memory.
[[gnu::hot]] std::shared_ptr<Allocation> attempt(StreamState& stream, std::size_t bytes,
                                                 Purpose purpose) {
  DeviceState& device = stream.device();
  const std::shared_ptr<Allocator> allocator = device.allocator();
  const bool pooled = !allocator && device.pool_enabled();
  if (pooled) {
    if (auto block = Allocation::from_pool(stream, bytes)) return block;
  }
  const std::shared_ptr<Capture> capture = stream.capture();
  if (pooled && !capture) return nullptr;
  if (capture && device.is_cuda() && !pooled && !allocator && purpose == Purpose::array) {
    fail<UnsupportedError>(
        "allocating on {} with its pool off cannot be captured; switch the pool on, or allocate "
        "before the capture",
        device.id());
  }

  // Memory made in a capture is real from the start, and the graph holds it. With the driver's
  // allocation nodes it would be valid only between replays, and leak when the graph is destroyed.
  const bool is_shared = capture && purpose != Purpose::internal_for_peer;
  std::shared_ptr<Allocation> block =
      is_shared && device.is_cuda()
          ? std::static_pointer_cast<Allocation>(capture->reuse(device, bytes))
          : nullptr;
  if (block) return block;
  if (allocator) {
    block = from_program(device, allocator, bytes);
  } else if (pooled && is_shared) {
    block = Allocation::from_pool(device.service_stream(), bytes);
  } else {
    device.idle_releases().make_room();
    if (void* data = device.backend().allocate(bytes))
      block = std::make_shared<Allocation>(device, MemoryKind::plain, data, bytes);
  }
  if (!block || !is_shared) return block;
  return std::static_pointer_cast<Allocation>(capture->adopt(block, device, bytes));
}

[[noreturn]] void report_out_of_memory(DeviceState& device, std::size_t bytes) {
  std::string text =
      fmt::format("{} cannot allocate {} bytes: {} of its {} are free", device.id(), bytes,
                  device.backend().free_memory(), device.properties().total_memory);
  if (device.allocator()) text += ", and the program's own allocator refused";
  if (device.properties().has_pools) {
    const PoolUsage usage = device.backend().pool().usage();
    text += fmt::format("; kjit's pool has {} in use and {} reserved", usage.used, usage.reserved);
  }
  throw OutOfMemoryError(text);
}

}  // namespace

[[gnu::hot]] std::shared_ptr<Allocation> Allocation::from_pool(StreamState& stream,
                                                               std::size_t bytes) {
  Pool& pool = stream.device().backend().pool();
  auto block = std::make_shared<Allocation>(stream.device(), MemoryKind::pool, nullptr, bytes);
  block->start_on(stream.shared_from_this());
  const Need need{block.get(), true};
  stream.submit_unless_capturing(
      {&need, 1}, [&](Queue& queue, Capture*) { block->data_ = pool.allocate(bytes, queue); });
  return block->data_ != nullptr ? std::move(block) : nullptr;
}

bool Allocation::free_in_stream_order() try {
  const Need need{this, true};
  const auto free = [&](Queue& queue, Capture*) {
    device_->backend().pool().free(data_, bytes_, queue);
  };
  const std::shared_ptr<StreamState> last = last_stream();
  const bool is_suitable = last && &last->device() == device_ && !last->is_foreign();
  return (is_suitable && last->submit_unless_delayed({&need, 1}, free)) ||
         device_->service_stream().submit_unless_delayed({&need, 1}, free);
} catch (const std::exception&) {
  return false;
}

void Allocation::release_when_idle(std::function<void()> action) {
  if (!device_->is_cuda()) return release_after(*this, Disturbs::nothing, std::move(action));
  release_after(*this, Disturbs::nothing,
                [device = device_, bytes = bytes_, later = std::move(action)]() mutable {
                  device->idle_releases().add(bytes, std::move(later));
                });
}

Allocation::~Allocation() {
  if (data_ == nullptr && !deleter_) return;
  DeviceState* device = device_;
  void* data = data_;
  switch (kind_) {
    case MemoryKind::pool:
      if (free_in_stream_order()) break;
      release_after(*this, Disturbs::nothing, [=, bytes = bytes_] {
        device->service_stream().submit(
            {}, [&](Queue& queue, Capture*) { device->backend().pool().free(data, bytes, queue); });
      });
      break;
    case MemoryKind::plain:
      release_when_idle([=] { device->backend().free(data); });
      break;
    case MemoryKind::object:
      release_when_idle(std::move(deleter_));
      break;
    case MemoryKind::pinned:
      release_after(*this, Disturbs::nothing, std::move(deleter_));
      break;
    case MemoryKind::foreign:
      if (deleter_) release_after(*this, Disturbs::captures, std::move(deleter_));
      break;
  }
}

void give_back_unused(DeviceState& device) {
  drain_releases();
  device.idle_releases().run();
  if (!device.properties().has_pools) return;
  // The pool gives back only what is free by now, so wait for the frees that are queued.
  for (const auto& stream : device.streams()) {
    if (!stream->is_foreign() && !stream->capture())
      stream->wait_on_host(stream->tail("allocating"));
  }
  device.backend().pool().trim(0);
}

[[gnu::hot]] std::shared_ptr<Allocation> allocate(StreamState& stream, std::size_t bytes,
                                                  Purpose purpose) {
  if (releases_are_pending.load(std::memory_order_relaxed)) poll_releases();
  if (bytes == 0)
    return std::make_shared<Allocation>(stream.device(), MemoryKind::plain, nullptr, 0);
  if (auto block = attempt(stream, bytes, purpose)) return block;
  give_back_unused(stream.device());
  if (auto block = attempt(stream, bytes, purpose)) return block;
  report_out_of_memory(stream.device(), bytes);
}

std::shared_ptr<Allocation> allocate_pinned(std::size_t bytes) {
  if (bytes == 0 || cuda_devices().empty())
    return allocate(cpu_device().service_stream(), bytes, Purpose::internal);
  poll_releases();
  PinnedBlock block = take_pinned_block(bytes);
  if (block.data == nullptr) {
    drain_releases();
    block.owner->idle_releases().run();
    block = take_pinned_block(bytes);
  }
  if (block.data == nullptr)
    fail<OutOfMemoryError>(
        "cannot allocate {} bytes of pinned host memory; {} bytes of host memory are free", bytes,
        cpu_device().backend().free_memory());
  return std::make_shared<Allocation>(cpu_device(), MemoryKind::pinned, block.data, bytes,
                                      [block] { give_pinned_block(block); });
}

}  // namespace kjit::detail
