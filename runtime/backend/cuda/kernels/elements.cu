// The library's own copy, transpose and fill kernels, for every word size; and the sum of
// gradients.

#include "runtime/plan/accumulation.hpp"

namespace {

using kjit::abi::Int64;
using kjit::detail::address_of;
using kjit::detail::Claims;
using kjit::detail::CopyPlan;
using kjit::detail::element_threads;
using kjit::detail::FillPlan;
using kjit::detail::TransposePlan;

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

__device__ bool is_first_to_claim(const Claims& claims, const void* element) {
  const auto key = reinterpret_cast<Claims::Slot>(element);
  const Claims::Slot last = (Claims::Slot{1} << claims.bits) - 1;
  constexpr Claims::Slot golden_ratio = 0x9e3779b97f4a7c15;
  for (Claims::Slot at = key * golden_ratio >> (64 - claims.bits);; at = (at + 1) & last) {
    const Claims::Slot held = atomicCAS(claims.slots + at, Claims::Slot{0}, key);
    if (held == 0 || held == key) return held == 0;
  }
}

/// A thread copies a whole element.
template <class Word>
__device__ void copy_with_claims(const CopyPlan& plan) {
  for_each_word(plan.count, 1, [&](Int64 element, Int64) {
    const Int64 ordinal = plan.claims.first + element;
    auto* to = reinterpret_cast<Word*>(address_of(plan.destination, ordinal, plan.fault));
    auto* from = reinterpret_cast<const Word*>(address_of(plan.source, ordinal, plan.fault));
    if (to == nullptr || from == nullptr || !is_first_to_claim(plan.claims, to)) return;
    for (Int64 word = 0; word < plan.source.element_bytes / Int64{sizeof(Word)}; ++word)
      to[word] = from[word];
  });
}

template <class Word>
__device__ void copy(const CopyPlan& plan) {
  if (plan.claims.slots != nullptr) return copy_with_claims<Word>(plan);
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

/// One tile a block. Neighbouring blocks write neighbouring memory.
template <class Word>
__device__ void transpose(const TransposePlan& plan) {
  constexpr int side = kjit::detail::tile_side(sizeof(Word));
  constexpr int rows = element_threads / side;  // That the block moves at a time.
  constexpr int steps = side / rows;
  // The padding spreads a column over all the banks.
  __shared__ Word tile[side][side + (sizeof(Word) < 4 ? 4 / sizeof(Word) : 1)];

  auto* to = static_cast<Word*>(plan.destination);
  const auto* from = static_cast<const Word*>(plan.source);
  unsigned rest = blockIdx.x;
  // Moves to this block's place along a dimension, and gives how many elements it has there.
  const auto enter = [&](const TransposePlan::Dimension& dimension, int length) {
    const Int64 first = Int64{rest % dimension.tiles} * length;
    rest /= dimension.tiles;
    to += first * dimension.destination_stride;
    from += first * dimension.source_stride;
    return dimension.extent - first < length ? static_cast<int>(dimension.extent - first) : length;
  };
  const int written = enter(plan.written, side);
  const int read = enter(plan.read, side);
  enter(plan.inner_batch, 1);
  enter(plan.outer_batch, 1);

  const int column = static_cast<int>(threadIdx.x % side);
  const int row = static_cast<int>(threadIdx.x / side);
  from += column * plan.read.source_stride + row * plan.written.source_stride;
  to += column * plan.written.destination_stride + row * plan.read.destination_stride;

  // Through registers, so that all of a thread's loads are in flight before it waits for one.
  Word held[steps] = {};
#pragma unroll
  for (int i = 0; i < steps; ++i, from += rows * plan.written.source_stride) {
    if (column < read && row + i * rows < written) held[i] = *from;
  }
#pragma unroll
  for (int i = 0; i < steps; ++i) tile[row + i * rows][column] = held[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < steps; ++i, to += rows * plan.read.destination_stride) {
    if (column < written && row + i * rows < read) *to = tile[column][row + i * rows];
  }
}

/// Stores aligned 16-byte words, whatever the element's size and alignment, and single bytes at the
/// two ends. The words repeat after lcm(size, 16) bytes, so each block first makes that many.
__device__ void fill_contiguous(const FillPlan& plan) {
  static_assert(FillPlan::capacity <= element_threads, "a thread makes at most one word");
  constexpr unsigned block_words = kjit::detail::fill_block_bytes / 16;
  __shared__ uint4 element_words[FillPlan::capacity / 16];
  __shared__ uint4 words[FillPlan::capacity];
  const auto* element = reinterpret_cast<const unsigned char*>(element_words);

  const unsigned thread = threadIdx.x;
  const auto size = static_cast<unsigned>(plan.size);
  const unsigned period = size >> (__ffs(plan.size | 16) - 1);
  auto* data = static_cast<unsigned char*>(plan.destination.array.data);
  const Int64 bytes = plan.count * plan.size;
  const Int64 to_line = -reinterpret_cast<Int64>(data) & 127;
  const auto head = static_cast<unsigned>(to_line < bytes ? to_line : bytes);
  const Int64 word_count = (bytes - head) / 16;

  if (thread * 16 < size)
    element_words[thread] = reinterpret_cast<const uint4*>(plan.pattern)[thread];
  __syncthreads();
  if (thread < period) {
    unsigned parts[4] = {};
    unsigned at = (head + thread * 16) % size;
#pragma unroll
    for (int i = 0; i < 16; ++i, at = at + 1 == size ? 0 : at + 1)
      parts[i / 4] |= unsigned{element[at]} << (i % 4 * 8);
    words[thread] = {parts[0], parts[1], parts[2], parts[3]};
  }
  __syncthreads();

  const Int64 first = Int64{blockIdx.x} * block_words;
  const unsigned phase = blockIdx.x % period * block_words;
  auto* body = reinterpret_cast<uint4*>(data + head);
#pragma unroll
  for (unsigned i = 0; i < block_words; i += element_threads) {
    if (first + i + thread < word_count)
      body[first + i + thread] = words[(phase + i + thread) % period];
  }
  if (blockIdx.x != 0) return;
  if (thread < head) data[thread] = element[thread % size];
  if (const Int64 at = head + word_count * 16 + thread; at < bytes) data[at] = element[at % size];
}

// GPUs before 6.0, for which the portable PTX serves too, have no instruction for it.
#if __CUDA_ARCH__ < 600 || defined(KJIT_PORTABLE_PTX)
constexpr bool adds_doubles = false;
#else
constexpr bool adds_doubles = true;
#endif

struct ContendedMemory {
  /// Changes a 16-bit number through the word that holds it, and returns the old one.
  template <class Short, class Change>
  static __device__ Short change(Short* at, Change changed) {
    const auto address = reinterpret_cast<unsigned long>(at);
    const unsigned shift = (address & 2) * 8;
    auto* word = reinterpret_cast<unsigned*>(address & ~3UL);
    for (unsigned old = *word;;) {
      Short value;
      value.bits = static_cast<unsigned short>(old >> shift);
      const unsigned next = (old & ~(0xffffU << shift)) | unsigned{Short(changed(value)).bits}
                                                              << shift;
      const unsigned seen = atomicCAS(word, old, next);
      if (seen == old) return value;
      old = seen;
    }
  }

  template <class Real>
  static __device__ Real take(Real* at) {
    if constexpr (sizeof(Real) == 2) {
      return change(at, [](float) { return 0.0F; });
    } else if constexpr (sizeof(Real) == 4) {
      return atomicExch(at, 0.0F);
    } else {
      return __longlong_as_double(atomicExch(reinterpret_cast<unsigned long long*>(at), 0));
    }
  }

  template <class Real, class Wide>
  static __device__ void add(Real* at, Wide value) {
    if constexpr (sizeof(Real) == 2) {
      change(at, [=](float old) { return old + value; });
    } else if constexpr (sizeof(Real) == 4 || adds_doubles) {
      atomicAdd(at, value);
    } else {
      auto* word = reinterpret_cast<unsigned long long*>(at);
      for (unsigned long long old = *word, tried = ~old; old != tried;) {
        tried = old;
        old = atomicCAS(word, old, __double_as_longlong(__longlong_as_double(old) + value));
      }
    }
  }
};

}  // namespace

// GPUs before 7.0, for which the portable PTX serves too, cannot take a parameter's address.
#if __CUDA_ARCH__ < 700 || defined(KJIT_PORTABLE_PTX)
#define IN_PLACE
#else
#define IN_PLACE __grid_constant__
#endif

extern "C" __global__ void __launch_bounds__(element_threads)
    kjit_fill_contiguous(const IN_PLACE FillPlan plan) {
  fill_contiguous(plan);
}

extern "C" __global__ void kjit_accumulate_reals(const IN_PLACE kjit::detail::AccumulatePlan plan) {
  for_each_word(plan.count, plan.length, [&](Int64 element, Int64 number) {
    plan.may_repeat ? accumulate_number<ContendedMemory>(plan, element, number)
                    : accumulate_number<kjit::detail::OwnMemory>(plan, element, number);
  });
}

#define KERNELS(bytes, Word)                                                                       \
  extern "C" __global__ void kjit_copy_##bytes(const IN_PLACE CopyPlan plan) { copy<Word>(plan); } \
  extern "C" __global__ void kjit_fill_##bytes(const IN_PLACE FillPlan plan) { fill<Word>(plan); } \
  extern "C" __global__ void __launch_bounds__(element_threads)                                    \
      kjit_transpose_##bytes(const IN_PLACE TransposePlan plan) {                                  \
    transpose<Word>(plan);                                                                         \
  }

KERNELS(1, unsigned char)
KERNELS(2, unsigned short)
KERNELS(4, unsigned)
KERNELS(8, unsigned long long)
KERNELS(16, uint4)
