#include "runtime/backend/cpu/simt/heap.hpp"

#include <atomic>
#include <cstdlib>
#include <deque>
#include <map>

#include "support/mutex.hpp"

namespace kjit::detail {
namespace {

/// On each side of a block, so that a small overrun is known for what it is.
constexpr std::size_t heap_margin = 32;
constexpr std::size_t most_freed_bytes = 16 << 20;

struct KernelHeap {
  Mutex mutex;
  /// By the start of the margin.
  std::map<std::uintptr_t, HeapBlock> blocks;
  std::deque<std::uintptr_t> freed;
  std::size_t freed_bytes = 0;
  std::atomic<bool> is_in_use = false;
};

KernelHeap& kernel_heap() {
  static auto* const heap = new KernelHeap;
  return *heap;
}

std::size_t footprint(const HeapBlock& block) {
  return block.end - block.begin + (2 * heap_margin);
}

}  // namespace

void* allocate_for_kernel(std::size_t bytes) {
  auto* memory =
      static_cast<char*>(bytes < SIZE_MAX / 2 ? std::malloc(bytes + (2 * heap_margin)) : nullptr);
  if (memory == nullptr) return nullptr;
  const auto start = reinterpret_cast<std::uintptr_t>(memory);
  KernelHeap& heap = kernel_heap();
  const std::lock_guard lock(heap.mutex);
  heap.blocks[start] = {start + heap_margin, start + heap_margin + bytes, false};
  heap.is_in_use = true;
  return memory + heap_margin;
}

bool free_for_kernel(void* address) {
  if (address == nullptr) return true;
  KernelHeap& heap = kernel_heap();
  const std::lock_guard lock(heap.mutex);
  const auto found = heap.blocks.find(reinterpret_cast<std::uintptr_t>(address) - heap_margin);
  if (found == heap.blocks.end() || std::exchange(found->second.is_freed, true)) return false;
  heap.freed.push_back(found->first);
  for (heap.freed_bytes += footprint(found->second); heap.freed_bytes > most_freed_bytes;
       heap.freed.pop_front()) {
    heap.freed_bytes -= footprint(heap.blocks.extract(heap.freed.front()).mapped());
    std::free(reinterpret_cast<void*>(heap.freed.front()));
  }
  return true;
}

std::optional<HeapBlock> heap_block_near(std::uintptr_t address) {
  KernelHeap& heap = kernel_heap();
  if (!heap.is_in_use) return std::nullopt;
  const std::lock_guard lock(heap.mutex);
  const auto after = heap.blocks.upper_bound(address);
  if (after == heap.blocks.begin() || address >= std::prev(after)->second.end + heap_margin)
    return std::nullopt;
  return std::prev(after)->second;
}

}  // namespace kjit::detail
