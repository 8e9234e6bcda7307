#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "kjit/stream.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/stream/access.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// One device. It is never destroyed, so statics may use it at exit.
class DeviceState {
 public:
  explicit DeviceState(std::unique_ptr<DeviceBackend> backend);

  DeviceBackend& backend() const { return *backend_; }
  const Properties& properties() const { return properties_; }
  const std::string& id() const { return properties_.id; }
  bool is_cuda() const { return properties_.ordinal >= 0; }
  /// 90 for 9.0.
  int capability() const {
    return (properties_.capability.major * 10) + properties_.capability.minor;
  }
  Device handle() { return Access::make<Device>(this); }

  const Stream& default_stream() {
    const Stream* ready = default_.load(std::memory_order_acquire);
    return ready != nullptr ? *ready : built_in(default_);
  }
  /// For kjit's own allocations and frees when the caller's stream cannot take them. Never
  /// captures.
  StreamState& service_stream() { return *Access::pointer(built_in(service_)); }
  /// For this device's part of work that was given to another device's stream. Never captures.
  StreamState& helper_stream() { return *Access::pointer(built_in(helper_)); }

  /// Makes a stream of this device from a queue.
  std::shared_ptr<StreamState> add_stream(std::unique_ptr<Queue> queue, bool is_foreign = false);
  std::vector<std::shared_ptr<StreamState>> streams();
  void synchronize();

  bool pool_enabled() const { return pool_enabled_.load(std::memory_order_relaxed); }
  void set_pool_enabled(bool enabled) { pool_enabled_ = enabled; }
  std::shared_ptr<Allocator> allocator() {
    if (!has_allocator_.load(std::memory_order_acquire)) return nullptr;
    const std::lock_guard lock(mutex_);
    return allocator_;
  }
  void set_allocator(std::shared_ptr<Allocator> allocator);

  /// Where work on this device's streams reports errors: host memory that the device can write.
  struct Faults {
    IndexFault of_copies;
    abi::Fault of_kernels;
  };
  Faults& faults();
  /// Throws, once, if finished work has reported one.
  void check_fault();

 private:
  const Stream& built_in(std::atomic<const Stream*>& slot);

  std::unique_ptr<DeviceBackend> backend_;
  Properties properties_;
  std::atomic<const Stream*> default_ = nullptr;
  std::atomic<const Stream*> service_ = nullptr;
  std::atomic<const Stream*> helper_ = nullptr;
  std::atomic<bool> pool_enabled_;
  std::atomic<bool> has_allocator_ = false;
  std::atomic<Faults*> faults_ = nullptr;

  Mutex mutex_;
  std::vector<std::weak_ptr<StreamState>> streams_;
  std::shared_ptr<Allocator> allocator_;
};

inline DeviceState& state_of(const Device& device) { return *Access::pointer(device); }

}  // namespace kjit::detail
