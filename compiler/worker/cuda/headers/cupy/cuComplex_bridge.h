#pragma once

// cuComplex.h's names for CuPy's complex<T>. CuPy's translate_cucomplex includes this in its place.
#define __KJIT_CUPY_BRIDGE
#include <cupy/complex.cuh>

typedef thrust::complex<float> cuFloatComplex, cuComplex;
typedef thrust::complex<double> cuDoubleComplex;

__device__ inline cuComplex make_cuComplex(float __x, float __y) { return {__x, __y}; }
__device__ inline cuComplex make_cuFloatComplex(float __x, float __y) { return {__x, __y}; }
__device__ inline cuDoubleComplex make_cuDoubleComplex(double __x, double __y) {
  return {__x, __y};
}
__device__ inline cuComplex cuComplexDoubleToFloat(cuDoubleComplex __z) { return __z; }
__device__ inline cuDoubleComplex cuComplexFloatToDouble(cuComplex __z) { return __z; }

// Both names of a function take either precision.
#define __KJIT_OF_ONE(name, result)                          \
  template <class __Z>                                       \
  __device__ auto name(const __Z& __a) -> decltype(result) { \
    return result;                                           \
  }
#define __KJIT_OF_TWO(name, op)                                                  \
  template <class __A, class __B>                                                \
  __device__ auto name(const __A& __a, const __B& __b) -> decltype(__a op __b) { \
    return __a op __b;                                                           \
  }
#define __KJIT_OF_THREE(name)                                          \
  template <class __A, class __B, class __C>                           \
  __device__ auto name(const __A& __a, const __B& __b, const __C& __c) \
      -> decltype(__a * __b + __c) {                                   \
    return __a * __b + __c;                                            \
  }
// clang-format off
__KJIT_OF_ONE(cuCreal, __a.real()) __KJIT_OF_ONE(cuCrealf, __a.real())
__KJIT_OF_ONE(cuCimag, __a.imag()) __KJIT_OF_ONE(cuCimagf, __a.imag())
__KJIT_OF_ONE(cuCabs, thrust::abs(__a)) __KJIT_OF_ONE(cuCabsf, thrust::abs(__a))
__KJIT_OF_ONE(cuConj, thrust::conj(__a)) __KJIT_OF_ONE(cuConjf, thrust::conj(__a))
__KJIT_OF_TWO(cuCadd, +) __KJIT_OF_TWO(cuCaddf, +)
__KJIT_OF_TWO(cuCsub, -) __KJIT_OF_TWO(cuCsubf, -)
__KJIT_OF_TWO(cuCmul, *) __KJIT_OF_TWO(cuCmulf, *)
__KJIT_OF_TWO(cuCdiv, /) __KJIT_OF_TWO(cuCdivf, /)
__KJIT_OF_THREE(cuCfma) __KJIT_OF_THREE(cuCfmaf)
#undef __KJIT_OF_ONE
#undef __KJIT_OF_TWO
#undef __KJIT_OF_THREE
