#pragma once

// Functions of one number that <cmath> lacks, for kernels and for the host.

#include <cmath>

namespace kjit {

namespace native {
extern "C" bool kjit_is_gpu();
extern "C" float kjit_rsqrt_float(float value);
extern "C" double kjit_rsqrt_double(double value);
}  // namespace native

namespace detail {

/// Many programs have a `min`, a `solve` or an `rsqrt` of their own. For a dialect source that has,
/// the compiler defines this, which takes all of the library's away unless the source needs them.
template <class... Operands>
struct Withdrawn;
template <class... Operands>
concept Offered = !requires { sizeof(Withdrawn<Operands...>); };

/// As in <cmath>: a float or a short float is computed in float, and any other number in double.
template <class Number>
concept ComputedInFloat = requires(Number value) { requires __is_same(decltype(+value), float); };
template <class Number>
concept ComputedInDouble =
    !ComputedInFloat<Number> && !__is_class(Number) && requires(Number value) { value * 1.0; };

/// A parameter that every argument must be converted to. A program's own function of the same name
/// is then the better match, in host code too.
template <class Real>
struct RealOperand {
  template <class Number>
    requires(Offered<Number> &&
             (__is_same(Real, float) ? ComputedInFloat<Number> : ComputedInDouble<Number>))
  constexpr RealOperand(Number number) : value(static_cast<Real>(number)) {}

  Real value;
};

}  // namespace detail

/// 1 / sqrt(x). A GPU has an instruction for it, which may be two units off in the last place.
inline float rsqrt(detail::RealOperand<float> x) {
#ifdef __KJIT__
  if (native::kjit_is_gpu()) return native::kjit_rsqrt_float(x.value);
#endif
  return 1 / std::sqrt(x.value);
}
inline double rsqrt(detail::RealOperand<double> x) {
#ifdef __KJIT__
  if (native::kjit_is_gpu()) return native::kjit_rsqrt_double(x.value);
#endif
  return 1 / std::sqrt(x.value);
}

/// Made to be unpacked: `auto [s, c] = kjit::sincos(angle);`
template <class Real>
struct SinCos {
  Real sin, cos;
};

inline SinCos<float> sincos(detail::RealOperand<float> x) {
  return {std::sin(x.value), std::cos(x.value)};
}
inline SinCos<double> sincos(detail::RealOperand<double> x) {
  return {std::sin(x.value), std::cos(x.value)};
}

/// The same, as CUDA spells it.
template <class Real>
void sincos(detail::RealOperand<float> x, Real* sine, Real* cosine) {
  *sine = static_cast<Real>(std::sin(x.value));
  *cosine = static_cast<Real>(std::cos(x.value));
}
template <class Real>
void sincos(detail::RealOperand<double> x, Real* sine, Real* cosine) {
  *sine = static_cast<Real>(std::sin(x.value));
  *cosine = static_cast<Real>(std::cos(x.value));
}

}  // namespace kjit
