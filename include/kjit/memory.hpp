#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "kjit/device.hpp"
#include "kjit/shape.hpp"

// How a device allocates, and which devices reach its memory. Settings are for the whole process.
namespace kjit {

/// Whether the device can allocate in stream order. False for the CPU.
KJIT_API bool is_pool_supported(Device device);
/// On by default where supported. Arrays that exist stay as they are.
KJIT_API bool is_pool_enabled(Device device);
/// Enabling is an UnsupportedError where there are no pools; disabling is always fine.
KJIT_API void set_pool_enabled(Device device, bool enabled);

/// A share of a device's memory, from 0 to 1.
struct Fraction {
  double value;
};

/// How much memory the pool keeps for reuse when it is idle; by default an eighth of the device's.
/// These, and those below them, throw UnsupportedError where there are no pools.
KJIT_API std::uint64_t pool_release_threshold(Device device);
KJIT_API void set_pool_release_threshold(Device device, Fraction fraction);
KJIT_API void set_pool_release_threshold_bytes(Device device, std::uint64_t bytes);
template <Integer I>
void set_pool_release_threshold(Device device, I bytes) {
  if constexpr (std::is_signed_v<I>) detail::checked(bytes);
  set_pool_release_threshold_bytes(device, static_cast<std::uint64_t>(bytes));
}

struct PoolUsage {
  std::uint64_t used = 0;
  std::uint64_t reserved = 0;
};
KJIT_API PoolUsage pool_usage(Device device);

/// Gives back to the driver what the pool holds unused, beyond `keep` bytes. Memory whose release
/// is still queued stays, so synchronise first.
KJIT_API void trim_pool(Device device, Count keep = 0);

// Whether `accessor` may reach `owner`'s memory: its plain allocations with peer access, and its
// pool with pool access. Each is one-way. A device always reaches itself. Where access is not
// supported, enabling it is an UnsupportedError, and disabling it does nothing.

KJIT_API bool is_peer_access_supported(Device owner, Device accessor);
KJIT_API bool is_peer_access_enabled(Device owner, Device accessor);
KJIT_API void set_peer_access_enabled(Device owner, Device accessor, bool enabled);

KJIT_API bool is_pool_access_supported(Device owner, Device accessor);
KJIT_API bool is_pool_access_enabled(Device owner, Device accessor);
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

struct KJIT_API PoolScope : detail::SwitchScope {
  PoolScope(Device device, bool enabled);
};
struct KJIT_API PeerAccessScope : detail::SwitchScope {
  PeerAccessScope(Device owner, Device accessor, bool enabled);
};
struct KJIT_API PoolAccessScope : detail::SwitchScope {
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

  /// Memory that any stream may use at once. Null, or std::bad_alloc, means that there is none.
  virtual void* allocate(std::size_t bytes, std::size_t alignment) = 0;
  /// Called once the work queued on the memory has ended, and never from a driver callback.
  virtual void deallocate(void* data, std::size_t bytes, std::size_t alignment) = 0;
};

/// Serves the device's new arrays and staging from `allocator`; null restores kjit's own. Memory
/// goes back to the allocator that it came from. Pinned memory always comes from the driver.
KJIT_API void set_allocator(Device device, std::shared_ptr<Allocator> allocator);
KJIT_API std::shared_ptr<Allocator> allocator(Device device);

}  // namespace kjit
