#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kjit/device.hpp"
#include "kjit/shape.hpp"

// How a device allocates, and which devices reach its memory. Settings are for the whole process.
namespace kjit {

/// Whether the device has stream-ordered memory pools. False for the CPU.
KJIT_API bool is_pool_supported(Device device);
/// Whether new arrays come from the pool, as they do by default where it is supported.
KJIT_API bool is_pool_enabled(Device device);
/// Switches the pool, for the whole process. Existing arrays are not affected. Enabling throws
/// UnsupportedError on a device with no pool.
KJIT_API void set_pool_enabled(Device device, bool enabled);

/// A share of a device's memory, from 0 to 1.
struct Fraction {
  /// The share.
  double value;
};

/// The size, counting bytes in use, above which the pool returns unused memory to the driver at a
/// wait. By default it follows the bytes in use, so that about an eighth of the device's memory may
/// stay spare. Throws UnsupportedError on a device with no pool.
KJIT_API std::uint64_t pool_release_threshold(Device device);
/// Sets that threshold as a share of the device's memory. Throws ArgumentError for a share outside
/// 0 to 1, and UnsupportedError on a device with no pool.
KJIT_API void set_pool_release_threshold(Device device, Fraction fraction);
/// Sets that threshold in bytes. Throws UnsupportedError on a device with no pool.
KJIT_API void set_pool_release_threshold_bytes(Device device, std::uint64_t bytes);
/// The same, from an integer of any type. Throws ArgumentError too if it is negative.
template <Integer I>
void set_pool_release_threshold(Device device, I bytes) {
  if constexpr (std::is_signed_v<I>) detail::checked(bytes);
  set_pool_release_threshold_bytes(device, static_cast<std::uint64_t>(bytes));
}
/// Returns that threshold to its default. Throws UnsupportedError on a device with no pool.
KJIT_API void reset_pool_release_threshold(Device device);

/// The memory in a pool.
struct PoolUsage {
  /// The bytes that are allocated from the pool.
  std::uint64_t used = 0;
  /// The bytes that the pool holds, used or not.
  std::uint64_t reserved = 0;
};
/// The memory in the device's pool now. Throws UnsupportedError on a device with no pool.
KJIT_API PoolUsage pool_usage(Device device);

/// Returns the pool's unused memory to the driver, until it holds `keep` bytes. It does not wait
/// for frees that are still queued, so synchronise first. Throws UnsupportedError on a device with
/// no pool.
KJIT_API void trim_pool(Device device, Count keep = 0);

/// Whether `accessor` can be given access to `owner`'s memory outside the pool. A device always has
/// access to its own.
KJIT_API bool is_peer_access_supported(Device owner, Device accessor);
/// Whether `accessor` has that access now.
KJIT_API bool is_peer_access_enabled(Device owner, Device accessor);
/// Switches that access, in one direction, for the whole process. Where it is not supported,
/// enabling throws UnsupportedError, and disabling does nothing.
KJIT_API void set_peer_access_enabled(Device owner, Device accessor, bool enabled);

/// Whether `accessor` can be given access to `owner`'s pool. Contexts on one GPU always have access
/// to each other's.
KJIT_API bool is_pool_access_supported(Device owner, Device accessor);
/// Whether `accessor` has that access now.
KJIT_API bool is_pool_access_enabled(Device owner, Device accessor);
/// Switches that access, in one direction, for the whole process. Where it is not supported,
/// enabling throws UnsupportedError, and disabling does nothing.
KJIT_API void set_pool_access_enabled(Device owner, Device accessor, bool enabled);

namespace detail {

/// Puts a switch back as it was when the scope ends.
class KJIT_API SwitchScope {
 public:
  SwitchScope(const SwitchScope&) = delete;
  SwitchScope& operator=(const SwitchScope&) = delete;
  ~SwitchScope();

 protected:
  using Setter = void (*)(Device, Device, bool);
  SwitchScope(Setter set, Device owner, Device accessor, bool before, bool enabled);

 private:
  Setter set_;
  Device owner_;
  Device accessor_;
  bool before_;
};

}  // namespace detail

/// Switches a pool, for the whole process, until the scope ends.
struct KJIT_API PoolScope : detail::SwitchScope {
  /// Calls `set_pool_enabled`, and throws as it does.
  PoolScope(Device device, bool enabled);
};
/// Switches peer access, for the whole process, until the scope ends.
struct KJIT_API PeerAccessScope : detail::SwitchScope {
  /// Calls `set_peer_access_enabled`, and throws as it does.
  PeerAccessScope(Device owner, Device accessor, bool enabled);
};
/// Switches pool access, for the whole process, until the scope ends.
struct KJIT_API PoolAccessScope : detail::SwitchScope {
  /// Calls `set_pool_access_enabled`, and throws as it does.
  PoolAccessScope(Device owner, Device accessor, bool enabled);
};

/// A program's own source of memory for a device. Any thread may call it, with the device's context
/// current.
class KJIT_API Allocator {
 public:
  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  /// Returns memory that any stream may use at once. If there is none, return null or throw
  /// `std::bad_alloc`.
  virtual void* allocate(std::size_t bytes, std::size_t alignment) = 0;
  /// Called once the work queued on the memory has ended, and never from a driver callback.
  virtual void deallocate(void* data, std::size_t bytes, std::size_t alignment) = 0;
};

/// Allocates the device's new arrays and staging buffers with `allocator`; null restores kjit's
/// own. Memory is returned to the allocator that it came from. Pinned memory always comes from the
/// driver.
KJIT_API void set_allocator(Device device, std::shared_ptr<Allocator> allocator);
/// The allocator that was set for the device, or null.
KJIT_API std::shared_ptr<Allocator> allocator(Device device);

}  // namespace kjit
