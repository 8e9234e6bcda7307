#pragma once

#include "runtime/backend/cuda/kernels/tile_tree.cuh"

namespace kjit::detail {

/// Bit i is the flag of the thread's element in round i.
template <int Rounds, class Flag>
__device__ unsigned read_flags(const void* all, std::int64_t own, int left) {
  const Flag* flags = static_cast<const Flag*>(all) + own;
  Flag read[Rounds];
#pragma unroll
  for (int i = 0; i < Rounds; ++i) read[i] = i * warp_threads < left ? flags[i * warp_threads] : 0;
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < Rounds; ++i) bits |= read[i] != 0 ? 1U << i : 0;
  return bits;
}

/// A warp takes its part of the tile in rounds, with one element for each lane in each.
template <class Word>
__device__ void select(const SelectJob& job) {
  constexpr int rounds = SelectJob::items_a_thread(sizeof(Word));
  const int lane = threadIdx.x % warp_threads;
  const std::int64_t own =
      (std::int64_t{blockIdx.x} * algorithm_threads + threadIdx.x - lane) * rounds + lane;
  const int left = static_cast<int>(min(job.count - own, std::int64_t{rounds * warp_threads}));
  const int words = job.words_an_element;
  const Word* input = static_cast<const Word*>(job.input) + own * words;

  Word items[rounds];
#pragma unroll
  for (int i = 0; i < rounds; ++i) {
    if (words == 1 && i * warp_threads < left) items[i] = input[i * warp_threads];
  }
  const unsigned flags =
      job.flag_bytes == 1   ? read_flags<rounds, std::uint8_t>(job.flags, own, left)
      : job.flag_bytes == 2 ? read_flags<rounds, std::uint16_t>(job.flags, own, left)
      : job.flag_bytes == 4 ? read_flags<rounds, std::uint32_t>(job.flags, own, left)
                            : read_flags<rounds, std::uint64_t>(job.flags, own, left);
  unsigned total = __popc(flags);
  for (int distance = warp_threads / 2; distance > 0; distance /= 2)
    total += __shfl_xor_sync(~0U, total, distance);
  const std::uint64_t before = TreeWalker<Summing<std::uint64_t>>(job.tree).before_warp(total);
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == algorithm_threads - 1)
    *job.selected = before + total;

  Word* output = static_cast<Word*>(job.output) + before * words;
  int next = 0;
  const auto place_in = [&](int round) {
    const unsigned kept = __ballot_sync(~0U, flags >> round & 1);
    const int place = next + __popc(kept & ((1U << lane) - 1));
    next += __popc(kept);
    return place;
  };
  if (words == 1) {
#pragma unroll
    for (int i = 0; i < rounds; ++i) {
      const int place = place_in(i);
      if (flags >> i & 1) output[place] = items[i];
    }
    return;
  }
#pragma unroll 1
  for (int i = 0; i < rounds; ++i) {
    const std::int64_t place = place_in(i);
    for (int w = 0; (flags >> i & 1) != 0 && w < words; ++w)
      output[place * words + w] = input[std::int64_t{i} * warp_threads * words + w];
  }
}

}  // namespace kjit::detail
