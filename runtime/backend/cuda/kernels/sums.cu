// The kernels of the whole-array algorithms, but for sorting.

#include "runtime/backend/cuda/kernels/reduce.cuh"
#include "runtime/backend/cuda/kernels/scan.cuh"
#include "runtime/backend/cuda/kernels/select.cuh"

namespace kjit::detail {

#define KJIT_KERNEL extern "C" __global__ void __launch_bounds__(algorithm_threads)

#define KJIT_SUMS(suffix, T)                                                         \
  KJIT_KERNEL kjit_sum_##suffix(ReduceJob job) { reduce<false>(job, Summing<T>()); } \
  KJIT_KERNEL kjit_dot_##suffix(ReduceJob job) { reduce<true>(job, Summing<T>()); }  \
  KJIT_KERNEL kjit_scan_##suffix(ScanJob job) { scan<T>(job); }
KJIT_FOR_EACH_SUMMAND(KJIT_SUMS)

#define KJIT_BOUND(suffix, Bits, is_real)                                   \
  KJIT_KERNEL kjit_bound_##suffix(ReduceJob job) {                          \
    reduce<false>(job, Bounding<Bits, is_real>(job.order, job.is_maximum)); \
  }
KJIT_FOR_EACH_ORDERED(KJIT_BOUND)

#define KJIT_SELECT extern "C" __global__ void __launch_bounds__(algorithm_threads, 4)
KJIT_SELECT kjit_select_int1(SelectJob job) { select<std::uint8_t>(job); }
KJIT_SELECT kjit_select_int2(SelectJob job) { select<std::uint16_t>(job); }
KJIT_SELECT kjit_select_int4(SelectJob job) { select<std::uint32_t>(job); }
KJIT_SELECT kjit_select_int8(SelectJob job) { select<std::uint64_t>(job); }

}  // namespace kjit::detail
