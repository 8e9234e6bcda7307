#include "runtime/stream/device_state.hpp"

#include "runtime/stream/release.hpp"
#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

DeviceState::DeviceState(std::unique_ptr<DeviceBackend> backend)
    : backend_(std::move(backend)),
      properties_(backend_->properties()),
      pool_enabled_(properties_.has_pools) {}

const Stream& DeviceState::built_in(std::atomic<const Stream*>& slot) {
  const Stream* existing = slot.load(std::memory_order_acquire);
  if (existing != nullptr) return *existing;
  auto made = std::make_unique<const Stream>(handle());
  return slot.compare_exchange_strong(existing, made.get()) ? *made.release() : *existing;
}

std::shared_ptr<StreamState> DeviceState::add_stream(std::unique_ptr<Queue> queue,
                                                     bool is_foreign) {
  auto stream = std::make_shared<StreamState>(*this, std::move(queue), is_foreign);
  const std::lock_guard lock(mutex_);
  std::erase_if(streams_, [](const auto& each) { return each.expired(); });
  streams_.push_back(stream);
  has_been_used_ = true;
  return stream;
}

std::vector<std::shared_ptr<StreamState>> DeviceState::streams() {
  std::vector<std::shared_ptr<StreamState>> alive;
  const std::lock_guard lock(mutex_);
  for (const auto& each : streams_) {
    if (auto stream = each.lock()) alive.push_back(std::move(stream));
  }
  return alive;
}

void DeviceState::synchronize() {
  std::vector<Use> queued;
  for (std::shared_ptr<StreamState>& stream : streams()) {
    const std::uint64_t ticket = stream->tail("synchronising a device");
    queued.push_back({std::move(stream), ticket});
  }
  backend_->synchronize();
  for (const Use& use : queued) use.stream->mark_completed(use.ticket);
  run_due_releases();
  idle_releases_.run();
  Watches::throw_failure(Wait::for_device(*this));
}

void DeviceState::tidy() {
  run_due_releases();
  idle_releases_.run_if_idle();
}

void* DeviceState::allocate_for_reports(std::size_t bytes) const {
  void* memory = is_cuda() ? backend_->allocate_pinned(bytes) : backend_->allocate(bytes);
  if (memory == nullptr) fail<OutOfMemoryError>("there is no host memory for {}'s reports", id());
  return memory;
}

void DeviceState::set_allocator(std::shared_ptr<Allocator> allocator) {
  const std::lock_guard lock(mutex_);
  allocator_.swap(allocator);
  has_allocator_ = allocator_ != nullptr;
}

}  // namespace kjit::detail
