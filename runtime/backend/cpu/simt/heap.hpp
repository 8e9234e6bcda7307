#pragma once

// What kernels get from `malloc`. It outlasts their launch and their module, as on a GPU.

#include <cstdint>
#include <optional>

namespace kjit::detail {

/// Null when there is no memory.
void* allocate_for_kernel(std::size_t bytes);

/// False unless it is null or came from `allocate_for_kernel`, and has not been freed.
bool free_for_kernel(void* address);

struct HeapBlock {
  std::uintptr_t begin;
  std::uintptr_t end;
  bool is_freed;
};

/// The block that an address is in or close to. Some of those that were freed last are still known.
std::optional<HeapBlock> heap_block_near(std::uintptr_t address);

}  // namespace kjit::detail
