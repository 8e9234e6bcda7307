#pragma once

// cupy/cuComplex_bridge.h takes the place of this header.
#ifndef __KJIT_CUPY_BRIDGE
#include_next <cuComplex.h>

// Sources for CuPy's translate_cucomplex call the double-precision names on floats too. Only calls
// are redirected: an overload would break the sources that pass cuCadd itself to a template.

extern "C++" {

// The packs below are always empty. They make a source's own template the better match.
template <class...>
struct __kjit_single {};
template <>
struct __kjit_single<cuFloatComplex> {
  typedef cuFloatComplex __whole;
  typedef float __part;
};

#define __KJIT_BOTH(Double, Single, name, parameters, ...)                                        \
  __device__ inline Double __kjit_##name(parameters(cuDoubleComplex)) {                           \
    return name(__VA_ARGS__);                                                                     \
  }                                                                                               \
  template <class __Z, class... __N>                                                              \
  __device__ typename __kjit_single<__Z, __N...>::Single __kjit_##name(parameters(__Z), __N...) { \
    return name##f(__VA_ARGS__);                                                                  \
  }
#define __KJIT_ONE(__Z) __Z __a
#define __KJIT_TWO(__Z) __Z __a, __Z __b
#define __KJIT_THREE(__Z) __Z __a, __Z __b, __Z __c
// clang-format off
__KJIT_BOTH(double, __part, cuCreal, __KJIT_ONE, __a)
__KJIT_BOTH(double, __part, cuCimag, __KJIT_ONE, __a)
__KJIT_BOTH(double, __part, cuCabs, __KJIT_ONE, __a)
__KJIT_BOTH(cuDoubleComplex, __whole, cuConj, __KJIT_ONE, __a)
__KJIT_BOTH(cuDoubleComplex, __whole, cuCadd, __KJIT_TWO, __a, __b)
__KJIT_BOTH(cuDoubleComplex, __whole, cuCsub, __KJIT_TWO, __a, __b)
__KJIT_BOTH(cuDoubleComplex, __whole, cuCmul, __KJIT_TWO, __a, __b)
__KJIT_BOTH(cuDoubleComplex, __whole, cuCdiv, __KJIT_TWO, __a, __b)
__KJIT_BOTH(cuDoubleComplex, __whole, cuCfma, __KJIT_THREE, __a, __b, __c)
#undef __KJIT_BOTH
#undef __KJIT_ONE
#undef __KJIT_TWO
#undef __KJIT_THREE

}  // extern "C++"
// clang-format on

#define cuCreal(...) __kjit_cuCreal(__VA_ARGS__)
#define cuCimag(...) __kjit_cuCimag(__VA_ARGS__)
#define cuCabs(...) __kjit_cuCabs(__VA_ARGS__)
#define cuConj(...) __kjit_cuConj(__VA_ARGS__)
#define cuCadd(...) __kjit_cuCadd(__VA_ARGS__)
#define cuCsub(...) __kjit_cuCsub(__VA_ARGS__)
#define cuCmul(...) __kjit_cuCmul(__VA_ARGS__)
#define cuCdiv(...) __kjit_cuCdiv(__VA_ARGS__)
#define cuCfma(...) __kjit_cuCfma(__VA_ARGS__)
#endif
