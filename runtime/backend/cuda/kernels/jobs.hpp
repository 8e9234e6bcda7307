#pragma once

// What the kernels of the whole-array algorithms are told. The host and nvcc both compile this.

#include "runtime/plan/arithmetic.hpp"

namespace kjit::detail {

/// In a block of any kernel but a sort's pass.
inline constexpr int algorithm_threads = 256;
/// What a thread moves at once.
inline constexpr int group_bytes = 16;

/// A first launch leaves a partial result for each block, and a second, of one block, combines
/// them.
struct ReduceJob {
  static constexpr int groups_a_thread = 4;
  static constexpr int tile_bytes = algorithm_threads * groups_a_thread * group_bytes;

  const void* input;
  const void* factors;
  std::int64_t count;
  void* partials;
  void* result;
  OrderFacts order;
  bool is_maximum;
  /// Then `count` is that of the partial results.
  bool is_second;
};

/// The totals of all tiles, of each 32 tiles, of each 32 of those, and so on. A tile finds what
/// comes before it from at most 31 totals of each level, which it always adds in the same order.
/// Each word holds 32 bits of a total, and a mark that it is there; they start as zeros.
struct TileTree {
  static constexpr int levels = 7;
  static constexpr int level_bits = 5;

  /// The number of totals in the levels below this one.
  static KJIT_ABI_FUNCTION std::int64_t start_of(int level, std::int64_t tiles) {
    std::int64_t start = 0;
    for (int below = 0; below < level; ++below) start += tiles >> (below * level_bits);
    return start;
  }

  unsigned long long* words;
};

struct ScanJob {
  static constexpr int groups_a_thread(std::size_t element_bytes) {
    return element_bytes < 4 ? 2 * static_cast<int>(element_bytes) : 8;
  }

  const void* input;
  void* output;
  std::int64_t count;
  TileTree tree;
  bool is_inclusive;
};

struct SelectJob {
  static constexpr int items_a_thread(std::size_t word_bytes) { return word_bytes > 4 ? 16 : 32; }

  const void* input;
  const void* flags;
  void* output;
  std::int64_t count;
  TileTree tree;
  std::int64_t* selected;
  int flag_bytes;
  int words_an_element;
};

/// For one digit of the keys, where the first key with each value of it goes.
struct DigitStarts {
  unsigned long long of[digit_count];  // NOLINT(modernize-avoid-c-arrays): device code
};

/// Counts every digit of the keys. All that it points to starts as zeros.
struct CountJob {
  const void* keys;
  std::int64_t count;
  OrderFacts order;
  DigitStarts* starts;
  /// A bit for each digit that all keys have alike.
  unsigned* idle_digits;
  unsigned* finished_blocks;
};

/// The fastest on an H200, of those that fit the 48 KiB of shared memory that every GPU has.
struct PassShape {
  constexpr PassShape(std::size_t key_bytes, std::size_t value_bytes)
      : is_wide(key_bytes > 4 || value_bytes > 4),
        threads(is_wide || value_bytes != 0 ? 384 : 512),
        items_a_thread(is_wide            ? 15
                       : value_bytes != 0 ? 24
                                          : 20) {}

  bool is_wide;
  int threads;
  int items_a_thread;
};

/// Moves some of the keys to their places by one digit.
struct PassJob {
  /// A tile's counts have 30 bits, so a launch takes no more tiles than this.
  static constexpr std::int64_t most_tiles = 1 << 16;

  const void* keys;
  void* sorted_keys;
  /// Null to take each key's position for its value.
  const void* values;
  void* sorted_values;
  int value_bytes;
  std::int64_t first;
  std::int64_t end;
  OrderFacts order;
  int digit;
  const unsigned* idle_digits;
  const DigitStarts* starts;
  /// For the launch that goes on from `end`.
  DigitStarts* next_starts;
  /// A word for each tile and value of the digit, which starts as 0.
  unsigned* counts;
  /// The next launch's, which this one clears.
  unsigned* next_counts;
  int next_tiles;
};

}  // namespace kjit::detail
