#include "runtime/backend/cpu/simt/block_checks.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/backend/cpu/simt/heap.hpp"

namespace kjit::detail {

using simt::MemoryAccess;
using simt::SharedTrace;

BlockChecks::BlockChecks(LaunchState& launch, const char* shared, const char* stacks,
                         const char* stacks_end)
    : launch_(&launch),
      checks_bounds_(launch.has(simt::KernelFacts::checks_bounds)),
      checks_races_(launch.has(simt::KernelFacts::checks_races)),
      arrays_(launch.arrays),
      shared_(reinterpret_cast<std::uintptr_t>(shared)),
      stacks_(reinterpret_cast<std::uintptr_t>(stacks)),
      stacks_bytes_(static_cast<std::uintptr_t>(stacks_end - stacks)),
      shadow_(launch.shadow.value().operator->()),
      watch_{.chunks = shadow_->table(),
             .changing_slots = launch.changing_slots,
             .launch_start = shadow_->launch_start()},
      order_(launch.order.value(), launch.block_threads, watch_) {
  for (const NamedArray& array : arrays_)
    extents_.push_back({start_of(array), array.end - array.begin});
  watch_.arrays = extents_.data();
}

void BlockChecks::enter(std::uint64_t block) {
  block_ = block;
  order_.enter(block);
}

inline bool BlockChecks::is_inside(const Touch& touch, const NamedArray& array) const {
  const std::uintptr_t offset = touch.address - start_of(array);
  return offset <= array.end - array.begin && touch.bytes <= array.end - array.begin - offset;
}

bool BlockChecks::check_stray(const Touch& touch) {
  if (touch.has(MemoryAccess::shared) || is_in_shared(touch.address)) {
    const NamedArray all{"the block's shared memory",
                         simt::shared_start,
                         launch_->kernel->facts.shared_end + launch_->model.dynamic_shared_bytes,
                         {},
                         true};
    return touch.address - shared_ < simt::shared_start || is_inside(touch, all) ||
           report_outside(touch, all);
  }
  if (touch.address - stacks_ < stacks_bytes_ ||
      std::ranges::any_of(
          arrays_, [&](const NamedArray& array) { return is_inside(touch, array); }))
    return true;
  if (const std::optional<HeapBlock> block = heap_block_near(touch.address)) {
    if (block->is_freed) return report_bad_access(touch, "is in memory that has been freed");
    const NamedArray named{"a block from malloc", block->begin, block->end};
    return is_inside(touch, named) || report_outside(touch, named);
  }
  // It may be the program's own memory, of which nothing more is known.
  static const auto page_size = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  const std::uintptr_t page = touch.address / page_size;
  std::uintptr_t& known = mapped_[page % mapped_.size()];
  if (page != 0 &&
      (known == page || ::msync(reinterpret_cast<void*>(page * page_size), 1, MS_ASYNC) == 0)) {
    known = page;
    return true;
  }
  return report_bad_access(
      touch, page == 0 ? "goes through a null pointer" : "is in no array, nor in any other memory");
}

inline bool BlockChecks::check_bounds(const Touch& touch, simt::Origin origin) {
  if (origin - 1 >= arrays_.size()
          ? !check_stray(touch)
          : !is_inside(touch, arrays_[origin - 1]) && !report_outside(touch, arrays_[origin - 1]))
    return false;
  return (touch.address & (touch.access->alignment - 1)) == 0 ||
         report_bad_access(touch,
                           fmt::format("is not aligned to {} bytes", touch.access->alignment));
}

/// Shared memory passes from block to block, and holds nothing for the next.
inline bool BlockChecks::is_current(Trace trace, bool is_shared) const {
  return is_shared ? order_.is_own(trace.moment()) : trace.bits >= watch_.launch_start.bits;
}

[[gnu::always_inline]] inline bool BlockChecks::check_cell(Cell& cell, const Touch& touch,
                                                           bool records, bool& is_written) {
  const bool is_shared = is_in_shared(touch.address);
  const bool is_atomic = touch.has(MemoryAccess::atomic);
  const auto conflicts = [&](Trace other) {
    return checks_races_ && !(is_atomic && other.is_atomic()) &&
           !order_.is_before(other, touch.local);
  };
  const Trace write = cell.write.get();
  const Trace read = cell.read.get();
  const bool has_write = is_current(write, is_shared);
  is_written |= has_write;
  if (has_write && conflicts(write)) return report_race(touch, write, true);
  const Trace own = watch_.now.by(touch.local, is_atomic, touch.access->site);
  const bool has_read = is_current(read, is_shared);
  if (has_read && (touch.has(MemoryAccess::writes) || read.is_displaced()) && conflicts(read))
    return report_race(touch, read, read.is_displaced());
  if (touch.has(MemoryAccess::writes)) {
    if (!records) return true;
    cell.write.set(own);
    // Later atomics do not conflict with this one, but must still come after a plain access.
    const bool displaces = has_write && !write.is_atomic() && (!has_read || read.is_atomic());
    cell.read.set(!is_atomic ? Trace() : displaces ? write.as_displaced() : read.as_personal());
    return true;
  }
  // Of two reads that may run at once, the first stays: the second's thread is the likelier to
  // write next.
  if (records && (!has_read || (read.is_atomic() && !is_atomic) ||
                  ((read.is_atomic() || !is_atomic) && order_.is_own(read.moment()) &&
                   order_.is_before(read, touch.local)))) {
    const bool is_safe_for_all = has_write ? order_.is_before_block(write) : !is_shared;
    cell.read.set(is_safe_for_all ? own : own.as_personal());
  }
  return true;
}

bool BlockChecks::check_history(const Touch& touch) {
  bool is_written = false;
  for (std::uintptr_t at = touch.address, end = at + touch.bytes; at < end;) {
    const bool is_shared = is_in_shared(at);
    Chunk& chunk = shadow_->chunk_of(at, is_shared);
    std::unique_lock<Mutex> lock;
    if (is_shared)
      watch_.shared_chunk = &chunk;
    else
      lock = std::unique_lock(shadow_->mutex_of(at));
    const std::size_t offset = at % Chunk::span;
    const std::size_t bytes = std::min(end - at, 4 - (at % 4));
    if (!check_cell(chunk.words[offset / 4], touch, bytes == 4, is_written)) return false;
    at += bytes;
    const bool has_bytes = chunk.has_bytes_since.get().bits == watch_.launch_start.bits;
    if (bytes == 4 && !has_bytes) [[likely]]
      continue;
    if (!has_bytes) chunk.has_bytes_since.set(watch_.launch_start);
    // The word's trace no longer tells all.
    SharedTrace& read = chunk.words[offset / 4].read;
    if (const Trace last = read.get(); last.bits != 0) read.set(last.as_personal());
    for (Cell& cell : std::span(chunk.bytes).subspan(offset, bytes)) {
      if (!check_cell(cell, touch, bytes != 4, is_written)) return false;
    }
  }
  // Libraries read ahead on purpose, and take the system's part as they find it.
  if (!is_written && checks_bounds_ &&
      (touch.access->flags & (MemoryAccess::reads | MemoryAccess::in_library)) ==
          MemoryAccess::reads &&
      is_in_shared(touch.address) && touch.address - shared_ >= simt::shared_start)
    return report_unwritten(touch);
  if (touch.has(MemoryAccess::writes) && touch.has(MemoryAccess::atomic))
    order_.publish(touch.address);
  watch_.plain_writes +=
      (touch.access->flags & (MemoryAccess::writes | MemoryAccess::atomic)) == MemoryAccess::writes
          ? 1U
          : 0U;
  return true;
}

bool BlockChecks::check(const Touch& touch, simt::Origin origin) {
  if (touch.bytes == 0) return true;
  if (launch_->has_failed.load(std::memory_order_relaxed)) return false;
  if (checks_bounds_ && !check_bounds(touch, origin)) return false;
  if (touch.has(MemoryAccess::leaves_no_trace)) return true;
  if (checks_races_ ? touch.address - stacks_ < stacks_bytes_ : !is_in_shared(touch.address))
    return true;
  // The first of shared memory is the system's, and cooperative groups race there on purpose.
  if (touch.address - shared_ < simt::shared_start && !touch.has(MemoryAccess::atomic)) return true;
  return check_history(touch);
}

}  // namespace kjit::detail
