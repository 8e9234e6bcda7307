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

struct Kept {
  Mutex mutex;
  std::multimap<std::size_t, void*> blocks;
  std::size_t bytes = 0;
};

std::size_t block_size(std::size_t bytes) {
  return bytes > largest_kept ? bytes : std::bit_ceil(std::max<std::size_t>(bytes, 4096));
}

/// Pinned memory belongs to a context. That must be a primary one, which is never destroyed, and
/// preferably one in use, as a new one takes much of its GPU's memory.
DeviceBackend& owner() {
  static DeviceState& device = []() -> DeviceState& {
    for (DeviceState* each : known_devices()) {
      if (each->is_cuda() && !each->streams().empty())
        return cuda_device(each->properties().ordinal);
    }
    return cuda_device(std::max(0, this_device().properties().ordinal));
  }();
  return device.backend();
}

}  // namespace

void* take_pinned_block(std::size_t bytes) {
  const std::size_t size = block_size(bytes);
  Kept& kept = ProcessLocal<Kept>::get();
  if (const std::lock_guard lock(kept.mutex); auto block = kept.blocks.extract(size)) {
    kept.bytes -= size;
    return block.mapped();
  }
  return owner().allocate_pinned(size);
}

void give_pinned_block(void* data, std::size_t bytes) {
  const std::size_t size = block_size(bytes);
  Kept& kept = ProcessLocal<Kept>::get();
  if (const std::lock_guard lock(kept.mutex);
      size <= largest_kept && kept.bytes + size <= most_kept) {
    kept.blocks.emplace(size, data);
    kept.bytes += size;
    return;
  }
  owner().free_pinned(data);
}

}  // namespace kjit::detail
