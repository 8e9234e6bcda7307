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

Chunk& Shadow::add_chunk(std::uintptr_t address) {
  const std::atomic_ref slot(slot_of(address));
  const std::lock_guard lock(mutex_);
  if (slot.load() == nullptr) {
    const Mapping& memory = chunks_.emplace_back(sizeof(Chunk), "the checks");
    ::madvise(memory.data(), sizeof(Chunk::words), MADV_HUGEPAGE);
    slot = reinterpret_cast<Chunk*>(memory.data());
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
