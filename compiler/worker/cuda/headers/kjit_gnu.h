#pragma once

// GNU extensions, which nvcc takes from the host compiler and NVRTC lacks.
#define __asm__ asm
#define __asm asm
#define __volatile__ volatile
#define __typeof__(...) typename __kjit_value<decltype(__VA_ARGS__)>::__type
#define __typeof __typeof__
#define typeof __typeof__

template <class __T>
struct __kjit_value {
  typedef __T __type;
};
template <class __T>
struct __kjit_value<__T&> {
  typedef __T __type;
};

// The source's tokens get these names in place of `__builtin_...`. Under their own names, libcu++
// would take them for the compiler's.
#define __kjit_builtin_inff() __builtin_bit_cast(float, 0x7f800000U)
#define __kjit_builtin_inf() double(__kjit_builtin_inff())
#define __kjit_builtin_huge_valf __kjit_builtin_inff
#define __kjit_builtin_huge_val __kjit_builtin_inf
#define __kjit_builtin_popcount __popc
#define __kjit_builtin_popcountl __popcll
#define __kjit_builtin_popcountll __popcll
#define __kjit_builtin_clz __clz
#define __kjit_builtin_clzl __clzll
#define __kjit_builtin_clzll __clzll
#define __kjit_builtin_ctz(x) __clz(__brev(x))
#define __kjit_builtin_ctzl __kjit_builtin_ctzll
#define __kjit_builtin_ctzll(x) __clzll(__brevll(x))
#define __kjit_builtin_ffs __ffs
#define __kjit_builtin_ffsll __ffsll
#define __kjit_builtin_bswap32(x) __byte_perm(x, 0, 0x0123)
#define __kjit_builtin_memcpy memcpy
#define __kjit_builtin_memset memset
