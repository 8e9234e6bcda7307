#include "kjit/memory.hpp"

#include <cmath>

#include "runtime/stream/device_state.hpp"
#include "runtime/stream/release.hpp"
#include "support/log.hpp"

namespace kjit {
namespace {

using detail::state_of;

void require_pools(Device device) {
  if (!is_pool_supported(device)) fail<UnsupportedError>("{} has no memory pool", device.id());
}

detail::Pool& pool_of(Device device) {
  require_pools(device);
  return state_of(device).backend().pool();
}

bool are_two_gpus(Device owner, Device accessor) {
  return owner.is_cuda() && accessor.is_cuda() && owner.ordinal() != accessor.ordinal();
}

/// A pool belongs to its GPU rather than to a context, so every context there reaches it.
bool share_pools(Device owner, Device accessor) {
  return owner == accessor || (owner.ordinal() == accessor.ordinal() && is_pool_supported(owner));
}

void refuse_if_enabling(const char* kind, Device owner, Device accessor, bool enabled) {
  if (enabled)
    fail<UnsupportedError>("{} cannot have {} access to {}", accessor.id(), kind, owner.id());
}

}  // namespace

bool is_pool_supported(Device device) { return state_of(device).properties().has_pools; }
bool is_pool_enabled(Device device) { return state_of(device).pool_enabled(); }

void set_pool_enabled(Device device, bool enabled) {
  if (enabled) require_pools(device);
  state_of(device).set_pool_enabled(enabled);
}

std::uint64_t pool_release_threshold(Device device) { return pool_of(device).release_threshold(); }

void set_pool_release_threshold_bytes(Device device, std::uint64_t bytes) {
  pool_of(device).set_release_threshold(bytes);
}

void set_pool_release_threshold(Device device, Fraction fraction) {
  detail::Pool& pool = pool_of(device);
  if (std::isnan(fraction.value) || fraction.value < 0 || fraction.value > 1)
    fail<ArgumentError>("a Fraction lies between 0 and 1, got {}", fraction.value);
  pool.set_release_threshold(
      static_cast<std::uint64_t>(fraction.value * static_cast<double>(device.total_memory())));
}

void reset_pool_release_threshold(Device device) {
  pool_of(device).set_release_threshold(std::nullopt);
}

PoolUsage pool_usage(Device device) {
  detail::run_due_releases();
  return pool_of(device).usage();
}

void trim_pool(Device device, Count keep) {
  state_of(device).tidy();
  pool_of(device).trim(static_cast<std::size_t>(keep));
}

bool is_peer_access_supported(Device owner, Device accessor) {
  return owner == accessor || (are_two_gpus(owner, accessor) &&
                               state_of(accessor).backend().can_reach(state_of(owner).backend()));
}

bool is_peer_access_enabled(Device owner, Device accessor) {
  return owner == accessor || (is_peer_access_supported(owner, accessor) &&
                               state_of(accessor).backend().reaches(state_of(owner).backend()));
}

void set_peer_access_enabled(Device owner, Device accessor, bool enabled) {
  if (owner == accessor) return;
  if (!is_peer_access_supported(owner, accessor))
    return refuse_if_enabling("peer", owner, accessor, enabled);
  state_of(accessor).backend().set_reaches(state_of(owner).backend(), enabled);
}

bool is_pool_access_supported(Device owner, Device accessor) {
  return share_pools(owner, accessor) ||
         (is_pool_supported(owner) && is_peer_access_supported(owner, accessor));
}

bool is_pool_access_enabled(Device owner, Device accessor) {
  return share_pools(owner, accessor) ||
         (is_pool_access_supported(owner, accessor) &&
          pool_of(owner).is_accessible_from(state_of(accessor).backend()));
}

void set_pool_access_enabled(Device owner, Device accessor, bool enabled) {
  if (share_pools(owner, accessor)) return;
  if (!is_pool_access_supported(owner, accessor))
    return refuse_if_enabling("pool", owner, accessor, enabled);
  pool_of(owner).set_accessible_from(state_of(accessor).backend(), enabled);
}

detail::SwitchScope::SwitchScope(Setter set, Device owner, Device accessor, bool before,
                                 bool enabled)
    : set_(set), owner_(owner), accessor_(accessor), before_(before) {
  set(owner, accessor, enabled);
}

detail::SwitchScope::~SwitchScope() {
  try {
    set_(owner_, accessor_, before_);
  } catch (const Error& error) {
    log(LogLevel::warning, "a scope could not restore its setting: {}", error.what());
  }
}

PoolScope::PoolScope(Device device, bool enabled)
    : SwitchScope([](Device owner, Device, bool on) { set_pool_enabled(owner, on); }, device,
                  device, is_pool_enabled(device), enabled) {}

PeerAccessScope::PeerAccessScope(Device owner, Device accessor, bool enabled)
    : SwitchScope(set_peer_access_enabled, owner, accessor, is_peer_access_enabled(owner, accessor),
                  enabled) {}

PoolAccessScope::PoolAccessScope(Device owner, Device accessor, bool enabled)
    : SwitchScope(set_pool_access_enabled, owner, accessor, is_pool_access_enabled(owner, accessor),
                  enabled) {}

void set_allocator(Device device, std::shared_ptr<Allocator> allocator) {
  state_of(device).set_allocator(std::move(allocator));
}

std::shared_ptr<Allocator> allocator(Device device) { return state_of(device).allocator(); }

}  // namespace kjit
