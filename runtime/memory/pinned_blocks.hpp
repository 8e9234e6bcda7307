#pragma once

#include <cstddef>

// Pinned host memory. Pinning takes about a millisecond, and unpinning waits for every stream, so
// small blocks are kept for reuse.
namespace kjit::detail {

/// Null when there is no memory.
void* take_pinned_block(std::size_t bytes);

/// `bytes` is what was asked for. No work may still use the block.
void give_pinned_block(void* data, std::size_t bytes);

}  // namespace kjit::detail
