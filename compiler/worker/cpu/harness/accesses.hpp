#pragma once

// The part of scheduled.hpp that checks an access. It settles those that are plainly fine, and
// leaves all others, and every report, to the scheduler.

#include "kjit_traces.hpp"

#if CHECKS_BOUNDS || CHECKS_RACES

using kjit::simt::MemoryAccess;
using kjit::simt::Trace;

[[gnu::always_inline]] static bool has_known_space(const MemoryAccess& access) {
  return (access.flags & (MemoryAccess::shared | MemoryAccess::global)) != 0;
}

/// Fine means that the word's last accesses are from before this launch or this block's last
/// barrier, or are this thread's own.
[[gnu::always_inline]] static bool settle_word(const kjit::simt::Watch& watch, Word address,
                                               bool is_shared, bool writes, unsigned local,
                                               unsigned site) {
  using kjit::simt::Chunk;
  Chunk* chunk = is_shared ? watch.shared_chunk
                           : __atomic_load_n(&watch.chunks[address / Chunk::span % Chunk::count],
                                             __ATOMIC_ACQUIRE);
  if (chunk == nullptr) [[unlikely]]
    return false;
  kjit::simt::Cell& cell = chunk->words[address % Chunk::span / 4];
  if (!is_shared && !writes) __builtin_prefetch(&cell + 64, 1);
  const Trace now = watch.now;
  const Trace read = cell.read.get();
  // Shared memory is there to be read many times.
  if (__builtin_expect(!writes && read.vouches_for(now), is_shared)) return true;
  if (chunk->has_bytes_since.get().bits == watch.launch_start.bits) [[unlikely]]
    return false;

  const Trace write = cell.write.get();
  const Word start = (is_shared ? watch.block_start : watch.launch_start).bits;
  const auto is_behind = [&](Trace trace) {
    return trace.bits < start || (trace.has_era_of(now) &&
                                  (trace.bits < watch.last_barrier.bits || trace.local() == local));
  };
  if (!is_behind(write) || (is_shared && !writes && write.bits < start)) return false;
  if (!is_behind(read)) return !writes && !read.is_atomic();
  const Trace own = now.by(local, false, site);
  if (writes) cell.write.set(own);
  cell.read.set(writes                                                       ? Trace{0}
                : write.bits < start || write.bits < watch.last_barrier.bits ? own
                                                                             : own.as_personal());
  return true;
}

[[gnu::always_inline]] static bool settle(kjit::simt::Watch& watch, Word shared, Word address,
                                          Word bytes, const MemoryAccess& access,
                                          kjit::simt::Origin origin, unsigned local) {
  if (CHECKS_BOUNDS) {
    if (origin == kjit::simt::no_origin || origin == kjit::simt::mixed_origin) return false;
    const kjit::simt::Extent array = watch.arrays[origin - 1];
    if (address - array.begin >= array.bytes || address - array.begin + bytes > array.bytes)
        [[unlikely]]
      return false;
    if ((address & (access.alignment - 1)) != 0) [[unlikely]]
      return false;
  }
  const bool is_shared =
      has_known_space(access)
          ? (access.flags & MemoryAccess::shared) != 0
          : address - shared < kjit::simt::shared_start + kjit::simt::most_shared_bytes;
  if ((!CHECKS_RACES && !is_shared) || (access.flags & MemoryAccess::leaves_no_trace) != 0)
    return true;
  if ((access.slots & kjit::simt::other_slots) == 0 && (access.flags & MemoryAccess::writes) == 0 &&
      (access.slots & watch.changing_slots) == 0)
    return true;
  if ((access.flags & MemoryAccess::atomic) != 0 || (address | bytes) % 4 != 0 || bytes > 64)
    return false;
  const bool writes = (access.flags & MemoryAccess::writes) != 0;
  for (Word at = 0; at < bytes; at += 4) {
    if (!settle_word(watch, address + at, is_shared, writes, local, access.site)) return false;
  }
  if (ON_FIBERS && writes) ++watch.plain_writes;
  return true;
}

/// A copy at each of many accesses would take long to compile.
#if HAS_MANY_ACCESSES
[[gnu::noinline]]
#endif
static bool is_settled(kjit::simt::Watch& watch, Word shared, Word address, Word bytes,
                       const MemoryAccess& access, kjit::simt::Origin origin, unsigned local) {
  return settle(watch, shared, address, bytes, access, origin, local);
}

extern "C" void kjit_access(const void* address, Word bytes, const MemoryAccess* access,
                            kjit::simt::Origin origin) {
  kjit::simt::Thread* self = kjit_simt();
  if (ON_FIBERS) self->last_access = access;
  if (ON_FIBERS &&
      (access->flags & (MemoryAccess::atomic | MemoryAccess::writes)) != MemoryAccess::atomic)
    self->has_nothing_to_publish = 0;
  // Under `bounds`, an address on a stack has no origin.
  const bool may_be_local = !CHECKS_BOUNDS && !has_known_space(*access) &&
                            static_cast<const char*>(address) >= self->stack_limit &&
                            static_cast<const char*>(address) < self->stack_top;
  if (!may_be_local &&
      is_settled(*self->watch, reinterpret_cast<Word>(self->shared),
                 reinterpret_cast<Word>(address), bytes, *access, origin, self->local)) [[likely]]
    return;
  if (!self->services->access(self->block, self->local, address, bytes, access, origin))
    kjit_exit();
}

#endif
