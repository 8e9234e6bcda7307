#pragma once

#include <cub/block/block_reduce.cuh>

#include "runtime/backend/cuda/kernels/groups.cuh"

namespace kjit::detail {

template <bool IsDot, class Arithmetic>
__device__ void reduce(const ReduceJob& job, const Arithmetic& combine) {
  using T = typename Arithmetic::Element;
  using Wide = typename Arithmetic::Wide;
  auto* partials = static_cast<Wide*>(job.partials);
  Wide own = combine.identity();
  if (job.is_second) {
#pragma unroll 4
    for (int i = threadIdx.x; i < job.count; i += algorithm_threads)
      own = combine(own, partials[i]);
  } else {
    for_each_element<IsDot>(static_cast<const T*>(job.input), static_cast<const T*>(job.factors),
                            job.count, [&](T x, T y) {
                              const Wide term = combine.widen(x);
                              own = combine(own, IsDot ? term * combine.widen(y) : term);
                            });
  }
  using BlockReduce = cub::BlockReduce<Wide, algorithm_threads>;
  __shared__ typename BlockReduce::TempStorage storage;
  own = BlockReduce(storage).Reduce(own, combine);
  if (threadIdx.x != 0) return;
  if (gridDim.x == 1) {
    *static_cast<T*>(job.result) = combine.narrow(own);
  } else {
    partials[blockIdx.x] = own;
  }
}

}  // namespace kjit::detail
