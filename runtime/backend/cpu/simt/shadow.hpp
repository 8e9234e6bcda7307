#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "compiler/artifact/convention/traces.hpp"
#include "runtime/backend/cpu/simt/mapping.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

using simt::Cell;
using simt::Chunk;
using simt::era_count;
using simt::Moment;
using simt::tick_bits;
using simt::Trace;

/// Cells by address. Traces of earlier launches are known by their eras, so it is used again as it
/// is.
class Shadow {
 public:
  /// Throws OutOfMemoryError.
  Chunk& chunk_of(std::uintptr_t address, bool is_shared) {
    Chunk* known = std::atomic_ref(slot_of(address)).load(std::memory_order_acquire);
    return known != nullptr ? *known : add_chunk(address, is_shared);
  }

  /// Keeps two cores that meet at an address from missing each other.
  Mutex& mutex_of(std::uintptr_t address) {
    return stripes_[address / 4096 % stripes_.size()].mutex;
  }

  /// For memory that has a new owner.
  void forget(std::uintptr_t address, std::size_t bytes);

  Chunk* const* table() const { return &slot_of(0); }
  Trace launch_start() const { return Trace::at(first_era_ << tick_bits); }
  std::uint64_t first_era() const { return first_era_; }

 private:
  friend class ShadowLease;
  struct alignas(64) Stripe {
    Mutex mutex;
  };

  Chunk*& slot_of(std::uintptr_t address) const {
    return reinterpret_cast<Chunk**>(table_.data())[address / Chunk::span % Chunk::count];
  }
  Chunk& add_chunk(std::uintptr_t address, bool is_shared);

  Mapping table_{Chunk::count * sizeof(void*), "the checks"};
  Mutex mutex_;
  std::array<Stripe, 61> stripes_;
  std::vector<Mapping> chunks_;
  std::uint64_t first_era_ = 1;
};

/// A Shadow for one launch. The process keeps one between launches, unless it has grown large.
class ShadowLease {
 public:
  /// Throws UnsupportedError for more blocks than there are eras.
  explicit ShadowLease(std::uint64_t blocks);
  ShadowLease(const ShadowLease&) = delete;
  ShadowLease& operator=(const ShadowLease&) = delete;
  ~ShadowLease();

  Shadow* operator->() const { return shadow_.get(); }
  /// The launch says which eras it has used.
  std::atomic<std::uint64_t>& next_era() { return next_era_; }

 private:
  std::unique_ptr<Shadow> shadow_;
  std::atomic<std::uint64_t> next_era_;
};

}  // namespace kjit::detail
