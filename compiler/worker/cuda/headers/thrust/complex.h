#pragma once

// thrust::complex for device code. Thrust's own header holds host functions, which NVRTC refuses.
// Unlike std::complex, it mixes with numbers of any type. As in Thrust, the functions follow C99's
// rules for zeros, infinities and NaNs, and the arithmetic operators do not.

#include <cmath>

extern "C++" {
namespace thrust {

template <class __T>
struct alignas(2 * sizeof(__T)) complex {
  typedef __T value_type;
  typedef __T __kjit_part;  // Tells std::complex that it converts to and from this class.

  complex() = default;
  __device__ constexpr complex(__T __x, __T __y = __T()) : _M_re(__x), _M_im(__y) {}
  template <class __U>
  __device__ constexpr complex(const complex<__U>& __z)
      : _M_re(__T(__z.real())), _M_im(__T(__z.imag())) {}

  __device__ constexpr __T real() const { return _M_re; }
  __device__ constexpr __T imag() const { return _M_im; }
  __device__ void real(__T __value) { _M_re = __value; }
  __device__ void imag(__T __value) { _M_im = __value; }
  __device__ __T real() const volatile { return _M_re; }
  __device__ __T imag() const volatile { return _M_im; }
  __device__ void real(__T __value) volatile { _M_re = __value; }
  __device__ void imag(__T __value) volatile { _M_im = __value; }

  template <class __U>
  __device__ complex& operator+=(const __U& __z) {
    return *this = *this + __z;
  }
  template <class __U>
  __device__ complex& operator-=(const __U& __z) {
    return *this = *this - __z;
  }
  template <class __U>
  __device__ complex& operator*=(const __U& __z) {
    return *this = *this * __z;
  }
  template <class __U>
  __device__ complex& operator/=(const __U& __z) {
    return *this = *this / __z;
  }

  // Kernels for PyCUDA use these by name.
  __T _M_re, _M_im;
};

template <class>
struct __kjit_real {};
#define __KJIT_REAL(__T)    \
  template <>               \
  struct __kjit_real<__T> { \
    typedef __T __type;     \
  }
__KJIT_REAL(bool);
__KJIT_REAL(char);
__KJIT_REAL(signed char);
__KJIT_REAL(unsigned char);
__KJIT_REAL(short);
__KJIT_REAL(unsigned short);
__KJIT_REAL(int);
__KJIT_REAL(unsigned);
__KJIT_REAL(long);
__KJIT_REAL(unsigned long);
__KJIT_REAL(long long);
__KJIT_REAL(unsigned long long);
__KJIT_REAL(float);
__KJIT_REAL(double);
#undef __KJIT_REAL

// The result of mixing T and U, and a test that U is a real number.
#define __KJIT_MIXED complex<decltype(__T() + __U())>
#define __KJIT_WITH_REAL                                                     \
  template <class __T, class __U, class = typename __kjit_real<__U>::__type> \
  __device__
#define __KJIT_WITH_COMPLEX       \
  template <class __T, class __U> \
  __device__

template <class __T>
__device__ complex<__T> operator+(const complex<__T>& __z) {
  return __z;
}
template <class __T>
__device__ complex<__T> operator-(const complex<__T>& __z) {
  return {-__z.real(), -__z.imag()};
}

__KJIT_WITH_COMPLEX __KJIT_MIXED operator+(const complex<__T>& __a, const complex<__U>& __b) {
  return {__a.real() + __b.real(), __a.imag() + __b.imag()};
}
__KJIT_WITH_COMPLEX __KJIT_MIXED operator-(const complex<__T>& __a, const complex<__U>& __b) {
  return __a + -__b;
}
__KJIT_WITH_COMPLEX __KJIT_MIXED operator*(const complex<__T>& __a, const complex<__U>& __b) {
  return {__a.real() * __b.real() - __a.imag() * __b.imag(),
          __a.real() * __b.imag() + __a.imag() * __b.real()};
}
__KJIT_WITH_REAL __KJIT_MIXED operator+(const complex<__T>& __a, __U __b) {
  return {__a.real() + __b, __a.imag()};
}
__KJIT_WITH_REAL __KJIT_MIXED operator-(const complex<__T>& __a, __U __b) {
  return {__a.real() - __b, __a.imag()};
}
__KJIT_WITH_REAL __KJIT_MIXED operator*(const complex<__T>& __a, __U __b) {
  return {__a.real() * __b, __a.imag() * __b};
}
__KJIT_WITH_REAL __KJIT_MIXED operator/(const complex<__T>& __a, __U __b) {
  return {__a.real() / __b, __a.imag() / __b};
}
__KJIT_WITH_COMPLEX __KJIT_MIXED operator/(const complex<__T>& __a, const complex<__U>& __b) {
  typedef decltype(__T() + __U()) __R;
  // Keeps the squares from overflowing or vanishing.
  const __R __scale = ::fmax(::fabs(__R(__b.real())), ::fabs(__R(__b.imag())));
  const complex<__R> __c = __b / __scale;
  const __R __norm = __c.real() * __c.real() + __c.imag() * __c.imag();
  return __a / __scale * (complex<__R>(__c.real(), -__c.imag()) / __norm);
}
__KJIT_WITH_REAL __KJIT_MIXED operator+(__U __a, const complex<__T>& __b) { return __b + __a; }
__KJIT_WITH_REAL __KJIT_MIXED operator-(__U __a, const complex<__T>& __b) { return -__b + __a; }
__KJIT_WITH_REAL __KJIT_MIXED operator*(__U __a, const complex<__T>& __b) { return __b * __a; }
__KJIT_WITH_REAL __KJIT_MIXED operator/(__U __a, const complex<__T>& __b) {
  return __KJIT_MIXED(__a) / __b;
}

__KJIT_WITH_COMPLEX bool operator==(const complex<__T>& __a, const complex<__U>& __b) {
  return __a.real() == __b.real() && __a.imag() == __b.imag();
}
__KJIT_WITH_COMPLEX bool operator!=(const complex<__T>& __a, const complex<__U>& __b) {
  return !(__a == __b);
}
__KJIT_WITH_REAL bool operator==(const complex<__T>& __a, __U __b) {
  return __a.real() == __b && __a.imag() == 0;
}
__KJIT_WITH_REAL bool operator!=(const complex<__T>& __a, __U __b) { return !(__a == __b); }
__KJIT_WITH_REAL bool operator==(__U __a, const complex<__T>& __b) { return __b == __a; }
__KJIT_WITH_REAL bool operator!=(__U __a, const complex<__T>& __b) { return !(__b == __a); }

#define __KJIT_OF(Result, name) \
  template <class __T>          \
  __device__ Result name(const complex<__T>& __z)

__KJIT_OF(__T, real) { return __z.real(); }
__KJIT_OF(__T, imag) { return __z.imag(); }
__KJIT_OF(__T, abs) { return ::hypot(__z.real(), __z.imag()); }
__KJIT_OF(__T, arg) { return ::atan2(__z.imag(), __z.real()); }
__KJIT_OF(__T, norm) { return __z.real() * __z.real() + __z.imag() * __z.imag(); }
__KJIT_OF(complex<__T>, conj) { return {__z.real(), -__z.imag()}; }
__KJIT_OF(complex<__T>, proj) {
  if (!::isinf(__z.real()) && !::isinf(__z.imag())) return __z;
  return {::fabs(::isinf(__z.real()) ? __z.real() : __z.imag()), ::copysign(__T(0), __z.imag())};
}
template <class __T, class __U = __T>
__device__ __KJIT_MIXED polar(__T __length, __U __angle = __U()) {
  return __KJIT_MIXED(::cos(__angle), ::sin(__angle)) * __length;
}

namespace __kjit {

constexpr double __ln2 = 0.69314718055994530942, __ln10 = 2.30258509299404568402;
constexpr double __half_pi = 1.57079632679489661923;
// The square of this is lost beside 1, and 1 is lost beside the square of its reciprocal.
constexpr double __slight = 1e-9;

__KJIT_OF(complex<__T>, __times_i) { return {-__z.imag(), __z.real()}; }
__KJIT_OF(complex<__T>, __over_i) { return {__z.imag(), -__z.real()}; }
__KJIT_OF(__T, __larger_part) { return ::fmax(::fabs(__z.real()), ::fabs(__z.imag())); }

// The exponential of this is a little below the greatest finite number.
template <class __T>
__device__ constexpr __T __exp_limit() {
  return __T(sizeof(__T) == 4 ? 88 : 709);
}

// factor * weight * exp(x), for an x whose exponential alone would overflow.
template <class __T>
__device__ complex<__T> __times_huge_exp(const complex<__T>& __factor, __T __weight, __T __x) {
  const __T __root = ::exp(::fmin(__x / 4, __exp_limit<__T>()));
  return __factor * (__root * __weight) * __root * __root * __root;
}

// cosh(x) * even + i sinh(x) * odd
template <class __T>
__device__ complex<__T> __hyperbolic(__T __x, __T __even, __T __odd) {
  if (::fabs(__x) > __exp_limit<__T>())
    return __times_huge_exp<__T>({__even, __x < 0 ? -__odd : __odd}, __T(0.5), ::fabs(__x));
  return {__T(::cosh(__x) * __even), __T(::sinh(__x) * __odd)};
}

// norm(z) - 1. The terms cancel near the unit circle, so every rounding error is added back.
__KJIT_OF(__T, __norm_less_one) {
  // With the larger first, the sums that cancel are exact.
  const __T __x = __larger_part(__z), __y = __x == ::fabs(__z.real()) ? __z.imag() : __z.real();
  // A plain product could be fused with a sum below.
  const __T __xx = ::fma(__x, __x, __T(0)), __yy = ::fma(__y, __y, __T(0));
  const __T __terms[] = {__xx, __yy, __T(::fma(__x, __x, -__xx)), __T(::fma(__y, __y, -__yy))};
  __T __sum = -1, __error = 0;
  for (const __T __term : __terms) {
    const __T __next = __sum + __term, __added = __next - __sum;
    __error += (__sum - (__next - __added)) + (__term - __added);
    __sum = __next;
  }
  return __sum + __error;
}

__KJIT_OF(__T, __log_abs) {
  const __T __larger = __larger_part(__z);
  if (__larger > __T(0.5) && __larger < 2) return ::log1p(__norm_less_one(__z)) / 2;
  // Scaled by 2^56, where the modulus could be infinite or subnormal.
  const __T __up = __T(1ULL << 56), __log_up = __T(56 * __ln2);
  const int __side = __larger > __up ? 1 : __larger * __up < 1 ? -1 : 0;
  const __T __scale = __side > 0 ? 1 / __up : __side < 0 ? __up : 1;
  return ::log(thrust::abs(__z * __scale)) + __T(__side) * __log_up;
}

}  // namespace __kjit

__KJIT_OF(complex<__T>, exp) {
  const __T __x = __z.real(), __y = __z.imag();
  if (__y == 0) return complex<__T>(::exp(__x), __y);
  if (::isinf(__x) && !::isfinite(__y))
    return __x < 0 ? complex<__T>(0) : complex<__T>(__x, __y - __y);
  const complex<__T> __turn(::cos(__y), ::sin(__y));
  if (__x > __kjit::__exp_limit<__T>()) return __kjit::__times_huge_exp(__turn, __T(1), __x);
  return __turn * ::exp(__x);
}
__KJIT_OF(complex<__T>, log) { return {__kjit::__log_abs(__z), thrust::arg(__z)}; }
__KJIT_OF(complex<__T>, log10) { return thrust::log(__z) / __T(__kjit::__ln10); }
__KJIT_OF(complex<__T>, sqrt) {
  const __T __x = __z.real(), __y = __z.imag();
  if (::isinf(__y) || __z == 0) return complex<__T>(::fabs(__y), __y);
  // Scaled by a power of four, so that the sum neither overflows nor loses bits.
  const __T __scale = __kjit::__larger_part(__z) > 1 ? __T(0.5) : __T(1 << 30);
  const complex<__T> __scaled = __z * (__scale * __scale);
  const __T __larger = ::sqrt((::fabs(__scaled.real()) + thrust::abs(__scaled)) / 2) / __scale;
  const __T __smaller = ::fabs(__y) / (2 * __larger);
  return __x < 0 ? complex<__T>(__smaller, ::copysign(__larger, __y))
                 : complex<__T>(__larger, ::copysign(__smaller, __y));
}

// Zero to the power of zero is 1, as in CuPy and on the host. Thrust gives NaN.
__KJIT_WITH_COMPLEX __KJIT_MIXED pow(const complex<__T>& __a, const complex<__U>& __b) {
  return __a == 0 && __b == 0 ? __KJIT_MIXED(1) : thrust::exp(thrust::log(__KJIT_MIXED(__a)) * __b);
}
__KJIT_WITH_REAL __KJIT_MIXED pow(const complex<__T>& __a, __U __b) {
  return __a == 0 && __b == 0 ? __KJIT_MIXED(1) : thrust::exp(thrust::log(__KJIT_MIXED(__a)) * __b);
}
__KJIT_WITH_REAL __KJIT_MIXED pow(__U __a, const complex<__T>& __b) {
  const __KJIT_MIXED __base(__a);
  return __base.real() <= 0 ? thrust::pow(__base, __b) : thrust::exp(::log(__base.real()) * __b);
}

__KJIT_OF(complex<__T>, sinh) {
  const __T __x = __z.real(), __y = __z.imag();
  if (__y == 0) return complex<__T>(::sinh(__x), __y);
  if (!::isfinite(__y) && __x == 0) return {__x, __y - __y};
  if (!::isfinite(__y) && ::isinf(__x)) return complex<__T>(::fabs(__x), __y - __y);
  const complex<__T> __swapped = __kjit::__hyperbolic<__T>(__x, ::sin(__y), ::cos(__y));
  return {__swapped.imag(), __swapped.real()};
}
__KJIT_OF(complex<__T>, cosh) {
  const __T __x = __z.real(), __y = __z.imag();
  if (__y == 0) return complex<__T>(::cosh(__x), ::copysign(__T(1), __x) * __y);
  if (!::isfinite(__y) && __x == 0) return {__y - __y, __x};
  if (!::isfinite(__y) && ::isinf(__x)) return complex<__T>(::fabs(__x), __y - __y);
  return __kjit::__hyperbolic<__T>(__x, ::cos(__y), ::sin(__y));
}
// By the addition formula, as sinh and cosh overflow long before their quotient does.
__KJIT_OF(complex<__T>, tanh) {
  const __T __x = __z.real(), __y = __z.imag(), __along = ::tanh(__x);
  if (__y == 0) return {__along, __y};
  if (::isinf(__x) && !::isfinite(__y)) return complex<__T>(__along, ::copysign(__T(0), __y));
  const __T __across = ::tan(__y), __secant = 1 / ::cosh(__x);
  return complex<__T>(__along * (1 + __across * __across), __across * __secant * __secant) /
         (1 + __along * __along * __across * __across);
}
__KJIT_OF(complex<__T>, sin) { return __kjit::__over_i(thrust::sinh(__kjit::__times_i(__z))); }
__KJIT_OF(complex<__T>, cos) { return thrust::cosh(__kjit::__times_i(__z)); }
__KJIT_OF(complex<__T>, tan) { return __kjit::__over_i(thrust::tanh(__kjit::__times_i(__z))); }

namespace __kjit {

// The real parts of asin and acos, and the imaginary part of asin, which is minus that of acos.
template <class __T>
struct __arcs {
  __device__ explicit __arcs(const complex<__T>& __z) {
    const __T __x = __z.real(), __y = __z.imag();
    if (__larger_part(__z) > __T(1 / __slight)) {
      __sine = ::atan2(__x, ::fabs(__y));
      __cosine = ::atan2(::fabs(__y), __x);
      __height = __log_abs(__z) + __T(__ln2);
    } else if (::fabs(__x) < __T(__slight) &&
               (::fabs(__y) < __T(__slight) || (__x == 0 && ::isnan(__y)))) {
      __sine = __x;
      __cosine = __T(__half_pi) - __x;
      __height = __y;
    } else {  // Kahan's formulas, which keep the branch cuts.
      const complex<__T> __a = thrust::sqrt(1 - __z), __b = thrust::sqrt(1 + __z);
      __sine = ::atan2(__x, __a.real() * __b.real() - __a.imag() * __b.imag());
      __cosine = 2 * ::atan2(__a.real(), __b.real());
      __height = ::asinh(__a.real() * __b.imag() - __a.imag() * __b.real());
    }
    __height = ::copysign(__height, __y);
  }

  __T __sine, __cosine, __height;
};

}  // namespace __kjit

__KJIT_OF(complex<__T>, asin) {
  const __kjit::__arcs<__T> __arc(__z);
  return {__arc.__sine, __arc.__height};
}
__KJIT_OF(complex<__T>, acos) {
  const __kjit::__arcs<__T> __arc(__z);
  return {__arc.__cosine, -__arc.__height};
}
__KJIT_OF(complex<__T>, asinh) { return __kjit::__over_i(thrust::asin(__kjit::__times_i(__z))); }
__KJIT_OF(complex<__T>, acosh) {
  const __kjit::__arcs<__T> __arc(__z);
  if (::isnan(__arc.__height)) return {__arc.__height, __arc.__height};
  return complex<__T>(::fabs(__arc.__height), ::copysign(__arc.__cosine, __z.imag()));
}
__KJIT_OF(complex<__T>, atanh) {
  const __T __x = ::fabs(__z.real()), __y = __z.imag();
  if (::isinf(__x) || ::isinf(__y)) {
    return complex<__T>(::copysign(__T(0), __z.real()),
                        ::isnan(__y) ? __y : ::copysign(__T(__kjit::__half_pi), __y));
  }
  if (__x == 0) return complex<__T>(__z.real(), ::atan(__y));
  if (__kjit::__larger_part(__z) > __T(1 / __kjit::__slight)) {
    const __T __radius = thrust::abs(__z / 2);
    const complex<__T> __inverse = __z / 4 / __radius / __radius;  // Of the conjugate.
    return complex<__T>(__inverse.real(),
                        ::copysign(__T(__kjit::__half_pi), __y) - __inverse.imag());
  }
  const bool __is_at_pole = __x == 1 && ::fabs(__y) < __T(__kjit::__slight);  // y * y may vanish.
  const __T __along = __is_at_pole ? (__T(__kjit::__ln2) - ::log(::fabs(__y))) / 2
                                   : ::log1p(4 * __x / ((1 - __x) * (1 - __x) + __y * __y)) / 4;
  const __T __across = __is_at_pole ? 0 - __y * __y : -__kjit::__norm_less_one(__z);
  return complex<__T>(::copysign(__along, __z.real()), ::atan2(2 * __y, __across) / 2);
}
__KJIT_OF(complex<__T>, atan) { return __kjit::__over_i(thrust::atanh(__kjit::__times_i(__z))); }

#undef __KJIT_MIXED
#undef __KJIT_WITH_REAL
#undef __KJIT_WITH_COMPLEX
#undef __KJIT_OF

}  // namespace thrust
}  // extern "C++"
