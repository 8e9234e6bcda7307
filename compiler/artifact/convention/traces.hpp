#pragma once

// What the checks remember of each word and byte that a launch has touched. Generated code settles
// the usual accesses from this by itself, so it includes nothing.

namespace kjit::simt {

/// A block's clock. It ticks whenever some of the block's threads synchronise. Its upper bits are
/// an *era*, which belongs to one block alone, so a moment also tells the block.
using Moment = unsigned long;
inline constexpr unsigned tick_bits = 11;
inline constexpr unsigned long era_count = 1UL << 28;

/// One access, in one word. 0 is none. Traces compare as their moments do.
struct Trace {
  static constexpr unsigned unknown_site = (1U << 12) - 1;
  static constexpr unsigned long displaced_bit = 1U << 12;
  static constexpr unsigned long personal_bit = 1U << 13;
  static constexpr unsigned long atomic_bit = 1U << 14;
  static constexpr unsigned local_shift = 15;
  static constexpr unsigned moment_shift = 25;

  unsigned long bits;

  static constexpr Trace at(Moment moment) { return {moment << moment_shift}; }
  constexpr Trace by(unsigned local, bool is_atomic, unsigned site) const {
    return {bits | (0UL + local) << local_shift | (is_atomic ? atomic_bit : 0) |
            (site < unknown_site ? site : unknown_site)};
  }
  /// For a read: that it was safe says nothing about another thread's.
  constexpr Trace as_personal() const { return {bits | personal_bit}; }
  /// For a plain write that stands in a read's place, since an atomic write has taken its own.
  constexpr Trace as_displaced() const { return {bits | personal_bit | displaced_bit}; }

  constexpr bool is_displaced() const { return (bits & displaced_bit) != 0; }
  constexpr Moment moment() const { return bits >> moment_shift; }
  constexpr unsigned local() const { return bits >> local_shift & 1023; }
  constexpr unsigned site() const { return bits & unknown_site; }
  constexpr bool is_atomic() const { return (bits & atomic_bit) != 0; }
  constexpr bool has_era_of(Trace other) const {
    return (bits ^ other.bits) >> (moment_shift + tick_bits) == 0;
  }

  /// Whether it is a plain read which shows that any thread of its block may read `now`.
  constexpr bool vouches_for(Trace now) const {
    return (bits & (~0UL << moment_shift | personal_bit | atomic_bit)) == now.bits;
  }
};

/// Cores share it. Two that touch one at the same instant may miss each other.
class SharedTrace {
 public:
  Trace get() const { return {__atomic_load_n(&bits_, __ATOMIC_RELAXED)}; }
  void set(Trace trace) { __atomic_store_n(&bits_, trace.bits, __ATOMIC_RELAXED); }

 private:
  unsigned long bits_;
};

/// The last write, and a read since then.
struct Cell {
  SharedTrace write;
  SharedTrace read;
};

/// Whole words are traced by the word, and anything less by the byte.
struct Chunk {
  static constexpr unsigned long span = 1UL << 20;
  /// As many as cover all addresses.
  static constexpr unsigned long count = (1UL << 48) / span;

  Cell words[span / 4];
  /// The start of the last launch that traced a byte here.
  SharedTrace has_bytes_since;
  Cell bytes[span];
};

struct Extent {
  unsigned long begin;
  unsigned long bytes;
};

/// What a block's threads need to check an access.
struct Watch {
  /// By address. Null until one is needed.
  Chunk* const* chunks;
  /// The one that covers all the block's shared memory, or null.
  Chunk* shared_chunk;
  /// By Origin, from 1.
  const Extent* arrays;
  /// Slots. The others point to arrays that no thread writes.
  unsigned long changing_slots;
  Trace launch_start;
  Trace block_start;
  Trace last_barrier;
  Trace now;
  unsigned long plain_writes;
};

}  // namespace kjit::simt
