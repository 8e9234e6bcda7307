#include "runtime/memory/pinned_blocks.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "runtime/stream/registry.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"

namespace kjit::detail {
namespace {

constexpr std::size_t largest_kept = std::size_t{16} << 20;
constexpr std::size_t most_kept = std::size_t{128} << 20;

std::size_t block_size(std::size_t bytes) {
  return bytes > largest_kept ? bytes : std::bit_ceil(std::max<std::size_t>(bytes, 4096));
}

/// Pinned memory belongs to a context. That must be a primary one, which the program does not
/// destroy, and preferably one in use, as a new one takes much of its GPU's memory.
DeviceState& choose_owner() {
  for (DeviceState* each : known_devices()) {
    if (each->is_cuda() && each->has_been_used()) return cuda_device(each->properties().ordinal);
  }
  return cuda_device(std::max(0, this_device().properties().ordinal));
}

class SpareBlocks {
 public:
  /// With no data if none fits.
  PinnedBlock take(std::size_t size) {
    const std::lock_guard lock(mutex_);
    if (owner_ == nullptr || owner_->backend().is_gone()) {
      owner_ = &choose_owner();
      blocks_.clear();
      bytes_ = 0;
      will_trim_ = false;
    }
    const auto block = blocks_.lower_bound(size);
    if (block == blocks_.end() || block->first - size > size / 4) return {nullptr, size, owner_};
    return remove(block);
  }

  void give(const PinnedBlock& block) {
    const std::lock_guard lock(mutex_);
    if (block.owner != owner_) return;  // It went with its context.
    blocks_.emplace(block.size, block.data);
    bytes_ += block.size;
    if (has_excess() && !std::exchange(will_trim_, true))
      owner_->idle_releases().add(0, [this] { trim(); });
  }

  std::size_t bytes() {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

 private:
  using Blocks = std::multimap<std::size_t, void*>;

  bool has_excess() const {
    return bytes_ > most_kept || (!blocks_.empty() && blocks_.rbegin()->first > largest_kept);
  }

  PinnedBlock remove(Blocks::iterator block) {
    const PinnedBlock taken{block->second, block->first, owner_};
    bytes_ -= taken.size;
    blocks_.erase(block);
    return taken;
  }

  void trim() {
    std::unique_lock lock(mutex_);
    will_trim_ = false;
    while (has_excess()) {
      const PinnedBlock block = remove(std::prev(blocks_.end()));
      lock.unlock();
      block.owner->backend().free_pinned(block.data);
      lock.lock();
    }
  }

  Mutex mutex_;
  DeviceState* owner_ = nullptr;
  Blocks blocks_;
  std::size_t bytes_ = 0;
  bool will_trim_ = false;
};

}  // namespace

PinnedBlock take_pinned_block(std::size_t bytes) {
  SpareBlocks& spare = ProcessLocal<SpareBlocks>::get();
  PinnedBlock block = spare.take(block_size(bytes));
  if (block.data != nullptr) return block;
  IdleReleases& releases = block.owner->idle_releases();
  spare.bytes() > cpu_device().properties().total_memory / 8 ? releases.run()
                                                             : releases.run_if_idle();
  block.data = block.owner->backend().allocate_pinned(block.size);
  return block;
}

void give_pinned_block(const PinnedBlock& block) { ProcessLocal<SpareBlocks>::get().give(block); }

}  // namespace kjit::detail
