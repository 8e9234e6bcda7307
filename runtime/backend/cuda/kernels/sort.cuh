#pragma once

// A radix sort that reads and writes the keys once for each digit (Adinets and Merrill's Onesweep).
// CUB ranks a tile's keys. The tile then learns from earlier ones how many keys of each digit come
// before its own.

#include <cub/block/block_radix_rank.cuh>
#include <cub/block/block_scan.cuh>

#include "runtime/backend/cuda/kernels/groups.cuh"

namespace kjit::detail {

static_assert(digit_count == algorithm_threads, "each value of a digit has a thread");

template <class Bits, bool IsReal>
__device__ void count_digits(const CountJob& job) {
  constexpr int digits = sizeof(Bits);
  using BlockScan = cub::BlockScan<unsigned long long, algorithm_threads>;
  __shared__ unsigned counts[digits][digit_count];
  __shared__ typename BlockScan::TempStorage storage;
  const Ordering<Bits, IsReal> ordering(job.order);
  for (int d = 0; d < digits; ++d) counts[d][threadIdx.x] = 0;
  __syncthreads();
  const auto* keys = static_cast<const Bits*>(job.keys);
  for_each_element<false>(keys, keys, job.count, [&](Bits bits, Bits) {
    const Bits rank = ordering.rank_of(ordering.key_of(bits));
#pragma unroll
    for (int d = 0; d < digits; ++d) atomicAdd(&counts[d][rank >> (d * digit_bits) & 0xff], 1U);
  });
  __syncthreads();
  for (int d = 0; d < digits; ++d) {
    if (const unsigned count = counts[d][threadIdx.x]; count != 0)
      atomicAdd(&job.starts[d].of[threadIdx.x], count);
  }

  // The last block to finish turns the counts into starts.
  __threadfence();
  __syncthreads();
  if (!__syncthreads_or(threadIdx.x == 0 && atomicAdd(job.finished_blocks, 1U) == gridDim.x - 1))
    return;
  __threadfence();
  unsigned long long totals[digits];
#pragma unroll
  for (int d = 0; d < digits; ++d) totals[d] = __ldcg(&job.starts[d].of[threadIdx.x]);
#pragma unroll
  for (int d = 0; d < digits; ++d) {
    if (totals[d] == job.count) atomicOr(job.idle_digits, 1U << d);
    BlockScan(storage).ExclusiveSum(totals[d], job.starts[d].of[threadIdx.x]);
    __syncthreads();
  }
}

/// Each value has up to `ValueBytes`.
template <class Bits, bool IsReal, int ValueBytes>
class SortPass {
 public:
  static constexpr int threads = PassShape(sizeof(Bits), ValueBytes).threads;

  explicit __device__ SortPass(const PassJob& job)
      : job_(job), digit_{Ordering<Bits, IsReal>(job.order), job.digit * digit_bits} {}

  __device__ void run() {
    __shared__ Storage storage;
    const bool is_idle = *job_.idle_digits >> job_.digit & 1;
    if (threadIdx.x < digit_count) {
#pragma unroll 1
      for (int other = blockIdx.x; other < job_.next_tiles; other += gridDim.x)
        job_.next_counts[other * digit_count + threadIdx.x] = 0;
    }
    Bits keys[items];
    load(job_.keys, keys);
    if (is_idle) return copy_tile(keys);
#pragma unroll
    for (Bits& key : keys) key = digit_.ordering.key_of(key);
    if (size_ < tile) {
      // Those past the end go last, and are never stored.
#pragma unroll
      for (int i = 0; i < items; ++i) keys[i] = has_loaded(i) ? keys[i] : digit_.ordering.last;
    }

    int ranks[items];
    int start_in_tile[1];
    int count = 0;
    Ranker(storage.ranks).RankKeys(keys, ranks, digit_, start_in_tile, Announce{this, &count});
    __syncthreads();
    Bits* ranked = reinterpret_cast<Bits*>(storage.ranked);
#pragma unroll
    for (int i = 0; i < items; ++i) ranked[ranks[i]] = keys[i];
    if (threadIdx.x < digit_count)
      storage.shifts[threadIdx.x] = start_of_digit(count) - start_in_tile[0];
    __syncthreads();

    unsigned digits[items];
#pragma unroll
    for (int i = 0; i < items; ++i) {
      const int rank = i * threads + threadIdx.x;
      const Bits key = ranked[rank];
      digits[i] = digit_.Digit(key);
      if (rank < size_)
        static_cast<Bits*>(job_.sorted_keys)[storage.shifts[digits[i]] + rank] =
            digit_.ordering.bits_of(key);
    }
    with_value_type([&]<class Value>(Value) { move_values<Value>(storage, ranks, digits); });
  }

 private:
  using Widest =
      std::conditional_t<ValueBytes == 8, std::uint64_t,
                         std::conditional_t<(sizeof(Bits) < ValueBytes), std::uint32_t, Bits>>;
  static constexpr int items = PassShape(sizeof(Bits), ValueBytes).items_a_thread;
  static constexpr int tile = items * threads;
  /// A word of `PassJob::counts` has one of these: it counts its own tile, or all up to that.
  static constexpr unsigned of_tile = 1U << 30;
  static constexpr unsigned of_all = 1U << 31;

  using Ranker = cub::BlockRadixRankMatchEarlyCounts<threads, digit_bits, false,
                                                     cub::BLOCK_SCAN_RAKING_MEMOIZE>;

  struct Storage {
    union {
      typename Ranker::TempStorage ranks;
      Widest ranked[tile];
    };
    /// For each digit, what to add to a key's rank in the tile.
    std::int64_t shifts[digit_count];
  };

  struct DigitOfKey {
    __device__ std::uint32_t Digit(Bits key) const { return ordering.rank_of(key) >> shift & 0xff; }

    Ordering<Bits, IsReal> ordering;
    int shift;
  };

  /// CUB calls it as soon as it has counted the tile's digits.
  struct Announce {
    __device__ void operator()(int (&counts)[1]) const {
      *own = counts[0];
      if (threadIdx.x < digit_count) *pass->word_of(blockIdx.x) = of_tile | counts[0];
    }

    const SortPass* pass;
    int* own;
  };

  __device__ volatile unsigned* word_of(unsigned number) const {
    return job_.counts + number * digit_count + threadIdx.x;
  }

  __device__ bool has_loaded(int item) const { return own_ + item * warp_threads < size_; }

  template <class T>
  __device__ void load(const void* all, T (&into)[items]) const {
    const T* from = static_cast<const T*>(all) + start_ + own_;
    if (size_ == tile) {
#pragma unroll
      for (int i = 0; i < items; ++i) into[i] = from[i * warp_threads];
      return;
    }
#pragma unroll
    for (int i = 0; i < items; ++i) into[i] = has_loaded(i) ? from[i * warp_threads] : 0;
  }

  template <class T>
  __device__ void store(void* all, const T (&from)[items]) const {
#pragma unroll
    for (int i = 0; i < items; ++i) {
      if (has_loaded(i)) static_cast<T*>(all)[start_ + own_ + i * warp_threads] = from[i];
    }
  }

  template <class Work>
  __device__ void with_value_type(Work work) const {
    if constexpr (ValueBytes != 0 && (sizeof(Bits) == 8 || ValueBytes == 4)) {
      if (job_.value_bytes == 4) work(std::uint32_t{});
    }
    if constexpr (ValueBytes == 8) {
      if (job_.value_bytes == 8) work(std::uint64_t{});
    }
  }

  template <class Value>
  __device__ void load_values(Value (&values)[items]) const {
    if (job_.values != nullptr) return load(job_.values, values);
#pragma unroll
    for (int i = 0; i < items; ++i)
      values[i] = static_cast<Value>(start_ + own_ + i * warp_threads);
  }

  __device__ void copy_tile(const Bits (&keys)[items]) const {
    store(job_.sorted_keys, keys);
    with_value_type([&]<class Value>(Value) {
      Value values[items];
      load_values(values);
      store(job_.sorted_values, values);
    });
  }

  /// Where the tile's first key goes whose digit is this thread's number. It has `count` of them.
  __device__ std::int64_t start_of_digit(unsigned count) const {
    const unsigned long long start = job_.starts->of[threadIdx.x];
    unsigned before = 0;
    for (unsigned other = blockIdx.x; other-- > 0;) {
      unsigned word = 0;
      while ((word = *word_of(other)) == 0) __threadfence_block();
      before += word % of_tile;
      if (word >= of_all) break;
    }
    *word_of(blockIdx.x) = of_all | (before + count);
    if (blockIdx.x == gridDim.x - 1) job_.next_starts->of[threadIdx.x] = start + before + count;
    return start + before;
  }

  template <class Value>
  __device__ void move_values(Storage& storage, const int (&ranks)[items],
                              const unsigned (&digits)[items]) const {
    Value values[items];
    load_values(values);
    Value* ranked = reinterpret_cast<Value*>(storage.ranked);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < items; ++i) ranked[ranks[i]] = values[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < items; ++i) {
      const int rank = i * threads + threadIdx.x;
      if (rank < size_)
        static_cast<Value*>(job_.sorted_values)[storage.shifts[digits[i]] + rank] = ranked[rank];
    }
  }

  const PassJob& job_;
  DigitOfKey digit_;
  std::int64_t start_ = job_.first + std::int64_t{blockIdx.x} * tile;
  int size_ = static_cast<int>(min(job_.end - start_, std::int64_t{tile}));
  /// A warp loads its part of the tile in rounds, with one key for each lane in each.
  int own_ = threadIdx.x / warp_threads * warp_threads * items + threadIdx.x % warp_threads;
};

}  // namespace kjit::detail
