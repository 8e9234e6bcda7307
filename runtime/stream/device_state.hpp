#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "kjit/stream.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/stream/access.hpp"
#include "runtime/stream/idle_releases.hpp"
#include "runtime/stream/watches.hpp"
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
  /// Whether it has ever had a stream.
  bool has_been_used() const { return has_been_used_; }
  void synchronize();

  bool pool_enabled() const { return pool_enabled_.load(std::memory_order_relaxed); }
  void set_pool_enabled(bool enabled) { pool_enabled_ = enabled; }
  std::shared_ptr<Allocator> allocator() {
    if (!has_allocator_.load(std::memory_order_acquire)) return nullptr;
    const std::lock_guard lock(mutex_);
    return allocator_;
  }
  void set_allocator(std::shared_ptr<Allocator> allocator);

  /// Throws the DeviceError that says why, unless the back end is usable.
  void require_usable() const {
    if (!backend_->is_usable()) backend_->run_in_context([] {});
  }

  /// Host memory that the device can write to, and that is never freed. Throws OutOfMemoryError.
  void* allocate_for_reports(std::size_t bytes) const;

  FaultRecords& fault_records() { return fault_records_; }
  Watches& watches() { return watches_; }
  IdleReleases& idle_releases() { return idle_releases_; }
  /// Runs the releases that are due, and that cost no wait for the device.
  void tidy();

 private:
  const Stream& built_in(std::atomic<const Stream*>& slot);

  std::unique_ptr<DeviceBackend> backend_;
  Properties properties_;
  std::atomic<const Stream*> default_ = nullptr;
  std::atomic<const Stream*> service_ = nullptr;
  std::atomic<const Stream*> helper_ = nullptr;
  std::atomic<bool> pool_enabled_;
  std::atomic<bool> has_allocator_ = false;
  std::atomic<bool> has_been_used_ = false;
  FaultRecords fault_records_;
  Watches watches_{*this};
  IdleReleases idle_releases_{*this};

  Mutex mutex_;
  std::vector<std::weak_ptr<StreamState>> streams_;
  std::shared_ptr<Allocator> allocator_;
};

inline DeviceState& state_of(const Device& device) { return *Access::pointer(device); }

}  // namespace kjit::detail
