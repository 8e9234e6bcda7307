#pragma once

// One pass over an array, with a block for each tile. A block waits only for those with lower
// numbers, which a GPU starts first.

#include <cstring>
#include <cub/warp/warp_reduce.cuh>

#include "runtime/backend/cuda/kernels/groups.cuh"

namespace kjit::detail {

/// Between two looks at a word that another block will write. Hundreds of blocks look at the same
/// few words, and would otherwise hold up that write.
__device__ inline void back_off(unsigned& nanoseconds) {
#if __CUDA_ARCH__ >= 700 && !defined(KJIT_PORTABLE_PTX)
  __nanosleep(nanoseconds);
  nanoseconds = min(2 * nanoseconds, 400U);
#endif
}

template <class Arithmetic>
class TreeWalker {
 public:
  using Wide = typename Arithmetic::Wide;

  explicit __device__ TreeWalker(TileTree tree) : words_(tree.words) {}

  /// The sum of all that comes before this warp. Its last lane passes the warp's own total.
  __device__ Wide before_warp(Wide total) const {
    __shared__ Wide of_warp[algorithm_warps];
    __shared__ Wide of_level[algorithm_warps];
    if (lane_ == warp_threads - 1) of_warp[warp_] = total;
    __syncthreads();
    Wide earlier_warps = add_.identity();
    for (int w = 0; w < algorithm_warps; ++w) {
      if (w < warp_ || warp_ == 0) earlier_warps = add_(earlier_warps, of_warp[w]);
    }
    // The first warp has no earlier ones, and has added up the whole tile instead.
    const Wide part = warp_ == 0 ? publish(earlier_warps) : earlier_siblings(warp_);
    if (lane_ == 0) of_level[warp_] = part;
    __syncthreads();
    Wide before = add_.identity();
    for (int level = TileTree::levels - 1; level >= 0; --level)
      before = add_(before, of_level[level]);
    return warp_ == 0 ? before : add_(before, earlier_warps);
  }

 private:
  static constexpr int words_a_total = sizeof(Wide) / 4;

  __device__ static unsigned node_at(int level) {
    return level < TileTree::levels ? blockIdx.x >> (level * TileTree::level_bits) : 0;
  }

  __device__ volatile unsigned long long* words_of(int level, unsigned node) const {
    return words_ + (TileTree::start_of(level, gridDim.x) + node) * words_a_total;
  }

  /// The first lane gets it.
  __device__ Wide earlier_siblings(int level) const {
    const unsigned node = node_at(level);
    const unsigned siblings = node % warp_threads;
    Wide total = add_.identity();
    if (siblings == 0) return total;
    // The nearest is likely to come last.
    unsigned nanoseconds = 50;
    while (*words_of(level, node - 1) >> 32 == 0) back_off(nanoseconds);
    if (lane_ < siblings) {
      const volatile unsigned long long* words = words_of(level, node - siblings + lane_);
      unsigned parts[words_a_total];
      for (;; back_off(nanoseconds)) {
        bool is_there = true;
        for (int i = 0; i < words_a_total; ++i) {
          const unsigned long long word = words[i];
          parts[i] = static_cast<unsigned>(word);
          is_there &= word >> 32 != 0;
        }
        if (is_there) break;
      }
      std::memcpy(&total, parts, sizeof total);
    }
    __syncwarp();
    using WarpReduce = cub::WarpReduce<Wide>;
    __shared__ typename WarpReduce::TempStorage storage[algorithm_warps];
    return WarpReduce(storage[warp_]).Reduce(total, add_);
  }

  /// Writes the tile's total, and that of each node which the tile completes. Returns the sum of
  /// the tile's earlier siblings.
  __device__ Wide publish(Wide total) const {
    Wide lowest = add_.identity();
    for (int level = 0;; ++level) {
      if (lane_ == 0) {
        unsigned parts[words_a_total];
        std::memcpy(parts, &total, sizeof total);
        for (int i = 0; i < words_a_total; ++i)
          words_of(level, node_at(level))[i] = 1ULL << 32 | parts[i];
      }
      const bool is_last = node_at(level) % warp_threads == warp_threads - 1;
      if (level > 0 && !is_last) return lowest;
      const Wide earlier = earlier_siblings(level);
      if (level == 0) lowest = earlier;
      if (!is_last) return lowest;
      total = add_(earlier, total);
    }
  }

  unsigned long long* words_;
  Arithmetic add_;
  int warp_ = threadIdx.x / warp_threads;
  int lane_ = threadIdx.x % warp_threads;
};

}  // namespace kjit::detail
