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

#define __builtin_inff() __builtin_bit_cast(float, 0x7f800000U)
#define __builtin_inf() double(__builtin_inff())
#define __builtin_huge_valf __builtin_inff
#define __builtin_huge_val __builtin_inf
#define __builtin_popcount __popc
#define __builtin_popcountl __popcll
#define __builtin_popcountll __popcll
#define __builtin_clz __clz
#define __builtin_clzl __clzll
#define __builtin_clzll __clzll
#define __builtin_ctz(x) __clz(__brev(x))
#define __builtin_ctzl __builtin_ctzll
#define __builtin_ctzll(x) __clzll(__brevll(x))
#define __builtin_ffs __ffs
#define __builtin_ffsll __ffsll
#define __builtin_bswap32(x) __byte_perm(x, 0, 0x0123)
#define __builtin_memcpy memcpy
#define __builtin_memset memset
