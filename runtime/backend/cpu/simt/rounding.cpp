#include "runtime/backend/cpu/simt/rounding.hpp"

#include <array>
#include <cfenv>
#include <cmath>

namespace kjit::detail {

double compute_rounded(simt::Arithmetic arithmetic, simt::Rounding rounding, double a, double b,
                       double c) {
  constexpr std::array modes = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  // Volatile, so that the compiler keeps the arithmetic between the two changes of mode.
  const volatile double first = a;
  const bool is_directed = rounding != simt::Rounding::nearest;
  if (is_directed) std::fesetround(modes[static_cast<unsigned>(rounding) % modes.size()]);
  const volatile double result = arithmetic == simt::Arithmetic::fma        ? std::fma(first, b, c)
                                 : arithmetic == simt::Arithmetic::multiply ? first * b
                                 : arithmetic == simt::Arithmetic::divide   ? first / b
                                                                            : std::sqrt(first);
  if (is_directed) std::fesetround(FE_TONEAREST);
  return result;
}

}  // namespace kjit::detail
