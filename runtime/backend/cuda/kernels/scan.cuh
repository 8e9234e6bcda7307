#pragma once

#include <cub/warp/warp_scan.cuh>

#include "runtime/backend/cuda/kernels/tile_tree.cuh"

namespace kjit::detail {

/// A warp takes its part of the tile in rounds, with one group for each lane in each.
template <class T>
__device__ void scan(const ScanJob& job) {
  using Group = ElementGroup<T>;
  using Wide = typename Summing<T>::Wide;
  using WarpScan = cub::WarpScan<Wide>;
  constexpr int rounds = ScanJob::groups_a_thread(sizeof(T));
  constexpr int step = warp_threads * Group::size;
  __shared__ typename WarpScan::TempStorage storage[algorithm_warps];
  const Summing<T> add;
  const int warp = threadIdx.x / warp_threads;
  const std::int64_t start = (std::int64_t{blockIdx.x} * algorithm_warps + warp) * rounds * step;
  const std::int64_t own = start + threadIdx.x % warp_threads * Group::size;
  const bool is_full = start + rounds * step <= job.count;
  const T* input = static_cast<const T*>(job.input) + own;
  T* output = static_cast<T*>(job.output) + own;
  const std::int64_t left = job.count - own;

  Group groups[rounds];
  if (is_full && is_aligned(job.input)) {
#pragma unroll
    for (int r = 0; r < rounds; ++r) groups[r].load_whole(input + r * step);
  } else {
#pragma unroll
    for (int r = 0; r < rounds; ++r) groups[r].load(input + r * step, left - r * step);
  }

  Wide within_warp[rounds];
  Wide total = add.identity();
#pragma unroll
  for (int r = 0; r < rounds; ++r) {
    Wide of_group = add.widen(groups[r].items[0]);
#pragma unroll
    for (int i = 1; i < Group::size; ++i) of_group = add(of_group, add.widen(groups[r].items[i]));
    Wide of_round;
    WarpScan(storage[warp]).ExclusiveScan(of_group, within_warp[r], add.identity(), add, of_round);
    within_warp[r] = add(total, within_warp[r]);
    total = add(total, of_round);
  }

  const Wide before = TreeWalker<Summing<T>>(job.tree).before_warp(total);
  const bool stores_whole = is_full && is_aligned(job.output);
#pragma unroll
  for (int r = 0; r < rounds; ++r) {
    Wide sum = within_warp[r];
#pragma unroll
    for (T& item : groups[r].items) {
      const Wide next = add(sum, add.widen(item));
      item = add.narrow(add(before, job.is_inclusive ? next : sum));
      sum = next;
    }
    if (stores_whole) {
      groups[r].store_whole(output + r * step);
    } else {
      groups[r].store(output + r * step, left - r * step);
    }
  }
}

}  // namespace kjit::detail
