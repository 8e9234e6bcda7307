#pragma once

#include <cstddef>

#include "kjit/fwd.hpp"

// Pinned host memory. Pinning takes about a millisecond, and unpinning waits for every stream. So
// all blocks are kept for reuse until the GPU is idle, and small ones for good.
namespace kjit::detail {

struct PinnedBlock {
  /// Null when there is no memory.
  void* data;
  std::size_t size;
  /// The device whose context it belongs to.
  DeviceState* owner;
};

PinnedBlock take_pinned_block(std::size_t bytes);

/// No work may still use the block. It never waits.
void give_pinned_block(const PinnedBlock& block);

}  // namespace kjit::detail
