// The kernels that sort.

#include "runtime/backend/cuda/kernels/sort.cuh"

namespace kjit::detail {

#define KJIT_PASS(name, ...)                                                        \
  extern "C" __global__ void __launch_bounds__((SortPass<__VA_ARGS__>::threads), 2) \
      name(PassJob job) {                                                           \
    SortPass<__VA_ARGS__>(job).run();                                               \
  }

#define KJIT_SORT(suffix, Bits, is_real)                          \
  extern "C" __global__ void __launch_bounds__(algorithm_threads) \
      kjit_count_##suffix(CountJob job) {                         \
    count_digits<Bits, is_real>(job);                             \
  }                                                               \
  KJIT_PASS(kjit_wide_##suffix, Bits, is_real, 8)
KJIT_FOR_EACH_ORDERED(KJIT_SORT)

#define KJIT_NARROW(suffix, Bits, is_real)        \
  KJIT_PASS(kjit_keys_##suffix, Bits, is_real, 0) \
  KJIT_PASS(kjit_pairs_##suffix, Bits, is_real, 4)
KJIT_NARROW(int1, std::uint8_t, false)
KJIT_NARROW(int2, std::uint16_t, false)
KJIT_NARROW(int4, std::uint32_t, false)
KJIT_NARROW(real1, std::uint8_t, true)
KJIT_NARROW(real2, std::uint16_t, true)
KJIT_NARROW(real4, std::uint32_t, true)

}  // namespace kjit::detail
