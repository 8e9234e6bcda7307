// The kernels that sort.

#include "runtime/backend/cuda/kernels/sort.cuh"

namespace kjit::detail {

#define KJIT_PASS(name, Bits, is_real, Widest)                                          \
  extern "C" __global__ void __launch_bounds__(PassJob::threads, 2) name(PassJob job) { \
    SortPass<Bits, is_real, Widest>(job).run();                                         \
  }

#define KJIT_SORT(suffix, Bits, is_real)                                                    \
  extern "C" __global__ void __launch_bounds__(algorithm_threads)                           \
      kjit_count_##suffix(CountJob job) {                                                   \
    count_digits<Bits, is_real>(job);                                                       \
  }                                                                                         \
  KJIT_PASS(kjit_wide_pass_##suffix, Bits, is_real, std::uint64_t)
KJIT_FOR_EACH_ORDERED(KJIT_SORT)

KJIT_PASS(kjit_pass_int1, std::uint8_t, false, std::uint32_t)
KJIT_PASS(kjit_pass_int2, std::uint16_t, false, std::uint32_t)
KJIT_PASS(kjit_pass_int4, std::uint32_t, false, std::uint32_t)
KJIT_PASS(kjit_pass_real1, std::uint8_t, true, std::uint32_t)
KJIT_PASS(kjit_pass_real2, std::uint16_t, true, std::uint32_t)
KJIT_PASS(kjit_pass_real4, std::uint32_t, true, std::uint32_t)

}  // namespace kjit::detail
