#pragma once

// The entry point of a kernel that was translated from PTX, and the natives that only those have.
// Clang compiles it for each build, with these macros:
//
//   ENTRY        the entry point's symbol
//   BYTES        of the packed arguments
//   HAS_BARRIERS

#include "instructions.hpp"
#include "rounds.hpp"
#include "scheduled.hpp"

using kjit::simt::Thread;

extern "C" {

Thread* kjit_self();
void kjit_run(Thread*, char* shared, const char* arguments);
unsigned kjit_guard(Thread*, char* shared, const char* arguments);

Thread* kjit_simt() { return kjit_self(); }

void kjit_thread_main(Thread* self, char* shared, const char* arguments, int /*region*/,
                      char* /*frames*/, long /*local*/) {
  kjit_run(self, shared, arguments);
}

unsigned kjit_shuffle(unsigned value, unsigned lane, unsigned segment, unsigned mask, unsigned mode,
                      Site site, unsigned taint) {
  kjit_set_word(0, value);
  kjit_set_word(1, lane);
  kjit_set_word(2, segment);
  kjit_set_word(3, taint);
  kjit_wait(Wait::shuffle, mode, mask, site);
  return static_cast<unsigned>(kjit_word(0));
}

unsigned kjit_is_local(const Word address) {
  const Word low = reinterpret_cast<Word>(kjit_self()->stack_limit);
  return address - low < reinterpret_cast<Word>(kjit_self()->stack_top) - low ? 1 : 0;
}

void kjit_check_stack(Site site) {
  if (__builtin_frame_address(0) < kjit_self()->stack_limit)
    kjit_fail(kjit::simt::Failure::stack_overflow, site, 0, 0, 0, 0, 0);
}

int kjit_print(Word format, Word arguments) {
  return kjit_self()->services->print(reinterpret_cast<const char*>(format),
                                      reinterpret_cast<const char*>(arguments));
}

Word kjit_allocate(Word bytes) {
  return reinterpret_cast<Word>(kjit_self()->services->allocate(kjit_self()->block, bytes));
}

void kjit_release(Site site, Word address) {
  const Thread* self = kjit_self();
  if (!self->services->release(self->block, self->local, site, reinterpret_cast<void*>(address)))
    kjit_exit();
}

void kjit_texels(Site site, kjit::simt::TexelAccess* access) {
  const Thread* self = kjit_self();
  if (!self->services->texels(self->block, self->local, site, access)) kjit_exit();
}

Word kjit_nanoseconds() { return kjit_self()->services->nanoseconds(); }

double kjit_round_double(kjit::simt::Arithmetic arithmetic, kjit::simt::Rounding rounding, double a,
                         double b, double c) {
  return kjit_self()->services->round(arithmetic, rounding, a, b, c);
}

/// The phase is the top bit.
struct MemoryBarrier {
  Word pending : 24;
  Word expected : 39;
  Word phase : 1;
};

void kjit_mbarrier_init(MemoryBarrier* barrier, unsigned count) { *barrier = {count, count, 0}; }

unsigned kjit_mbarrier_pending(Word state) {
  return __builtin_bit_cast(MemoryBarrier, state).pending;
}

Word kjit_mbarrier_arrive(MemoryBarrier* barrier, unsigned count, unsigned drops) {
  kjit_self()->services->signal(kjit_self()->block, kjit_self()->local, barrier);
  const Word before = __builtin_bit_cast(Word, *barrier);
  if (drops != 0) barrier->expected -= count;
  barrier->pending -= count;
  if (barrier->pending == 0) *barrier = {barrier->expected, barrier->expected, barrier->phase ^ 1U};
  return before;
}

unsigned kjit_mbarrier_test(const MemoryBarrier* barrier, unsigned phase) {
  if (barrier->phase == (phase & 1)) return 0;
  kjit_acquire(barrier);
  return 1;
}

#if ON_FIBERS

void kjit_block_barrier(Site site, unsigned detail, Word bit) {
  kjit_wait_for_block(site, detail, bit);
}

void ENTRY(Thread* self) { kjit_thread_main(self, self->shared, self->arguments, 0, nullptr, 0); }

#else

struct Block {
  Thread& self;
  const char* arguments;
  const int* before;
  int* after;
};

void kjit_block_barrier(Site, unsigned, Word) { kjit_pause(); }
void kjit_stand_at(Thread* self, int place) {
  self->request.position = static_cast<unsigned>(place);
}

static void place(Thread& self, long first, long x) {
  self.position[0] = static_cast<unsigned>(x);
  self.local = static_cast<unsigned>(first + x);
}

static void run_threads(int region, const Block& block, long first, long begin, long end) {
  Thread& self = block.self;
#pragma clang loop unroll(disable)
  for (long x = begin; x < end; ++x) {
    if (region != 0 && block.before[first + x] != region) continue;
    place(self, first, x);
    self.request.position = static_cast<unsigned>(returned);
    kjit_thread_main(&self, self.shared, block.arguments, region, self.frames, first + x);
    if (HAS_BARRIERS) block.after[first + x] = static_cast<int>(self.request.position);
  }
}

void kjit_run_region(int region, const Block& block) {
  Thread& self = block.self;
  const long width = self.size[0];
  __builtin_assume(width > 0 && width <= kjit::simt::most_block_threads);
  long first = 0;
  for (self.position[2] = 0; self.position[2] < self.size[2]; ++self.position[2]) {
    for (self.position[1] = 0; self.position[1] < self.size[1];
         ++self.position[1], first += width) {
      const auto passes = [&](long x) {
        place(self, first, x);
        return kjit_guard(&self, self.shared, block.arguments);
      };
      unsigned passing = 0;
      for (long x = 0; x < width; ++x) passing += passes(x);
      // A whole row at once, or else its threads one by one.
      const long run = passing == width ? width : 1;
      for (long start = 0; passing != 0 && start < width; start += run) {
        if (passes(start) != 0) run_threads(region, block, first, start, start + run);
      }
    }
  }
}

void ENTRY(const Thread* first) {
  // Copies, which the kernel's stores are known to leave alone.
  Thread self;
  __builtin_memcpy(&self, first, __builtin_offsetof(Thread, request));
  alignas(256) char arguments[BYTES + 1];
  __builtin_memcpy(arguments, first->arguments, BYTES);
  int before[kjit::simt::most_block_threads];
  int after[kjit::simt::most_block_threads];
  Block block{self, arguments, before, after};
  if (!HAS_BARRIERS) return kjit_run_region(0, block);
  const unsigned count = self.size[0] * self.size[1] * self.size[2];
  // Threads at different barriers all go on together, as on a GPU. Those that have ended do not
  // count.
  for (int lowest = 0, highest = 0; highest >= 0;) {
    for (int region = lowest; region <= highest; ++region) kjit_choose_region(region, &block);
    kjit_end_round(self.frames);
    const Places now(after, count);
    highest = now.highest;
    lowest = now.lowest > 0 ? now.lowest : 1;
    __builtin_memcpy(before, after, count * sizeof(int));
  }
}

#endif

}  // extern "C"
