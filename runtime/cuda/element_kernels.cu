// The library's own copy and fill kernels, one of each for every word size.

#include "runtime/elements.hpp"

namespace {

using kjit::abi::Int64;
using kjit::detail::address_of;
using kjit::detail::CopyPlan;
using kjit::detail::FillPlan;

/// Calls `visit(element, word)` for every word. 32-bit division is several times faster.
template <class Visit>
__device__ void for_each_word(Int64 elements, Int64 words, Visit visit) {
  const Int64 first = Int64{blockIdx.x} * blockDim.x + threadIdx.x;
  const Int64 step = Int64{gridDim.x} * blockDim.x;
  const Int64 total = elements * words;
  if (total >> 32 == 0) {
    const auto narrow = static_cast<unsigned>(words);
    for (Int64 i = first; i < total; i += step)
      visit(static_cast<unsigned>(i) / narrow, static_cast<unsigned>(i) % narrow);
  } else {
    for (Int64 i = first; i < total; i += step) visit(i / words, i % words);
  }
}

template <class Word>
__device__ void copy(const CopyPlan& plan) {
  for_each_word(
      plan.count, plan.source.element_bytes / Int64{sizeof(Word)}, [&](auto element, auto word) {
        auto* to = reinterpret_cast<Word*>(address_of(plan.destination, element, plan.fault));
        auto* from = reinterpret_cast<const Word*>(address_of(plan.source, element, plan.fault));
        if (to != nullptr && from != nullptr) to[word] = from[word];
      });
}

template <class Word>
__device__ void fill(const FillPlan& plan) {
  for_each_word(plan.count, plan.size / Int64{sizeof(Word)}, [&](auto element, auto word) {
    char* to = address_of(plan.destination, element, plan.fault);
    if (to != nullptr)
      reinterpret_cast<Word*>(to + plan.offset)[word] =
          reinterpret_cast<const Word*>(plan.pattern)[word];
  });
}

}  // namespace

#define KERNELS(bytes, Word)                                                            \
  extern "C" __global__ void kjit_copy_##bytes(const __grid_constant__ CopyPlan plan) { \
    copy<Word>(plan);                                                                   \
  }                                                                                     \
  extern "C" __global__ void kjit_fill_##bytes(const __grid_constant__ FillPlan plan) { \
    fill<Word>(plan);                                                                   \
  }

KERNELS(1, unsigned char)
KERNELS(2, unsigned short)
KERNELS(4, unsigned)
KERNELS(8, unsigned long long)
KERNELS(16, uint4)
