#include "runtime/backend/cpu/simt/shadow.hpp"

#include <sys/mman.h>

#include "support/fail.hpp"
#include "support/process_local.hpp"

namespace kjit::detail {
namespace {

struct SpareShadow {
  std::atomic<Shadow*> shadow = nullptr;
};

}  // namespace

Chunk& Shadow::add_chunk(std::uintptr_t address, bool is_shared) {
  const std::atomic_ref slot(slot_of(address));
  const std::lock_guard lock(mutex_);
  if (slot.load() == nullptr) {
    constexpr std::size_t huge_page = 2 << 20;
    char* start = chunks_.emplace_back(sizeof(Chunk) + (2 * huge_page), "the checks").chars();
    start += -reinterpret_cast<std::uintptr_t>(start) % huge_page;
    // Cells that a thread uses together should not compete for one place in the cache.
    auto* chunk = reinterpret_cast<Chunk*>(start + (chunks_.size() % 13 * 5 * 64));
    if (!is_shared) {
      // Generated code takes no lock, so no page fault may come between its look at a cell and
      // its entry there.
      ::madvise(start, sizeof(Chunk::words), MADV_HUGEPAGE);
      for (std::size_t i = 0; i < std::size(chunk->words); i += 4096 / sizeof(Cell))
        chunk->words[i].write.set({});
    }
    // A page of its own: reads of the system's page of zeros through several addresses are slow.
    chunk->has_bytes_since.set({});
    slot = chunk;
  }
  return *slot.load();
}

void Shadow::forget(std::uintptr_t address, std::size_t bytes) {
  // Only what was set is written, so that untouched pages stay so.
  const auto clear = [](Cell& cell) {
    if (cell.write.get().bits != 0) cell.write.set({});
    if (cell.read.get().bits != 0) cell.read.set({});
  };
  for (const std::uintptr_t end = address + bytes; address < end;) {
    Chunk* chunk = std::atomic_ref(slot_of(address)).load(std::memory_order_acquire);
    const bool has_bytes =
        chunk != nullptr && chunk->has_bytes_since.get().bits == launch_start().bits;
    if (chunk != nullptr) clear(chunk->words[address % Chunk::span / 4]);
    if (has_bytes) clear(chunk->bytes[address % Chunk::span]);
    address += chunk == nullptr ? Chunk::span - (address % Chunk::span) : has_bytes ? 1 : 4;
  }
}

ShadowLease::ShadowLease(std::uint64_t blocks)
    : shadow_(ProcessLocal<SpareShadow>::get().shadow.exchange(nullptr)) {
  // The other half of the eras is for blocks whose clocks run long.
  if (blocks >= era_count / 2)
    fail<UnsupportedError>("the checks take fewer than {} blocks, or groups of 256 threads, got {}",
                           era_count / 2, blocks);
  if (!shadow_ || shadow_->first_era_ + blocks > era_count / 2)
    shadow_ = std::make_unique<Shadow>();
  next_era_ = shadow_->first_era_ + blocks;
}

ShadowLease::~ShadowLease() {
  constexpr std::size_t most_kept_chunks = 256;
  shadow_->first_era_ = next_era_;
  if (shadow_->chunks_.size() <= most_kept_chunks)
    shadow_.reset(ProcessLocal<SpareShadow>::get().shadow.exchange(shadow_.release()));
}

}  // namespace kjit::detail
