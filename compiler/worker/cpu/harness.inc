// The entry point of a kernel on the CPU. It loops over threads, and supplies their natives. Clang
// compiles it for each build, with these macros, and the kernel's IR is linked in as `kjit_run`:
//
//   ENTRY, NAME            the entry point's symbol, and the kernel's name
//   BYTES, ALIGNMENT       of the packed arguments
//   RANK                   of the launch, if the threads need their positions; else 1
//   BLOCK, SIZE            a block's sizes and its threads, if there are blocks
//   HAS_BARRIERS, HAS_TRAPS
//
// The functions that are only declared here are filled in later; see threads.hpp.

#if HAS_BARRIERS || HAS_TRAPS
#include "kjit/kernel/fault.hpp"
#else
#include "kjit/kernel/abi.hpp"
#endif

struct Thread {
  void* coroutine;
  long id, count, extent[4], position[4], block, block_position[3], wide_threads;
  void *errors, *variables, *scratch;
  char** frames;
  int local;
  int site;  // The barrier that it waits at; 0 once it has returned, and -1 if it was stopped.
};

struct alignas(ALIGNMENT) Arguments {
  char bytes[BYTES];
};

constexpr int last = RANK - 1;

extern "C" {

Thread* kjit_self();
[[noreturn]] void kjit_leave();
int kjit_barrier_site();
void kjit_suspend();
char* kjit_shared_storage();
void kjit_run(const Arguments&);

long kjit_thread_id() { return kjit_self()->id; }
long kjit_thread_count() { return kjit_self()->count; }
long kjit_launch_extent(int d) { return kjit_self()->extent[d]; }
long kjit_thread_position(int d) { return kjit_self()->position[d]; }
long kjit_wide_threads() { return kjit_self()->wide_threads; }
void* kjit_errors() { return kjit_self()->errors; }
void* kjit_variables() { return kjit_self()->variables; }

void kjit_stop() {
  kjit_self()->site = -1;
  kjit_leave();
}

#if HAS_TRAPS
void kjit_trap() {
  kjit::native::kjit_write_fault(kjit_errors(), kjit::abi::Fault::trap, kjit_thread_id(), NAME, "",
                                 "", 0, 0, 0, 0, 0, 0, 0, 0, 0);
  kjit_stop();
}
#endif

void kjit_thread_main(Thread&, char* /*shared*/, const Arguments& arguments) { kjit_run(arguments); }

}  // extern "C"

#ifndef BLOCK

static void run(Thread& self, char* shared, const Arguments& arguments, long begin, long end) {
#if RANK == 1
  for (long id = begin; id < end; ++id) {
    self.id = id;
    kjit_thread_main(self, shared, arguments);
  }
#else
  // Divides once a row, so that the inner loop is a plain one.
  for (long id = begin; id < end;) {
    long rest = id;
    for (int d = last; d >= 0; rest /= self.extent[d--]) self.position[d] = rest % self.extent[d];
    const long row = id - self.position[last];
    const long stop = end - row < self.extent[last] ? end - row : self.extent[last];
    for (long column = id - row; column < stop; ++column) {
      self.id = row + column;
      self.position[last] = column;
      kjit_thread_main(self, shared, arguments);
    }
    id = row + stop;
  }
#endif
}

#else

constexpr long shape[] = {BLOCK};

extern "C" long kjit_block_id() { return kjit_self()->block; }
extern "C" long kjit_block_position(int d) { return kjit_self()->block_position[d]; }
extern "C" int kjit_local_id() { return kjit_self()->local; }
extern "C" void* kjit_scratch() { return kjit_self()->scratch; }

extern "C" int kjit_local_position(int d) {
  unsigned local = kjit_self()->local;
  for (int inner = last; inner > d; --inner) local /= unsigned(shape[inner]);
  return d == 0 ? local : local % unsigned(shape[d]);
}

static void enter(Thread& self, long block) {
  self.block = block;
  for (int d = last; d >= 0; block /= self.extent[d] / shape[d], --d)
    self.block_position[d] = block % (self.extent[d] / shape[d]);
}

static void place(Thread& thread, int local) {
  thread.local = local;
  for (int d = last; d >= 0; local /= shape[d--])
    thread.position[d] = thread.block_position[d] * shape[d] + local % shape[d];
  thread.id = 0;
  for (int d = 0; d <= last; ++d) thread.id = thread.id * thread.extent[d] + thread.position[d];
}

#if !HAS_BARRIERS

static void run(Thread& self, char* shared, const Arguments& arguments, long begin, long end) {
  for (long block = begin; block < end; ++block) {
    enter(self, block);
    for (int local = 0; local < SIZE; ++local) {
      place(self, local);
      kjit_thread_main(self, shared, arguments);
    }
  }
}

#else

extern "C" void* aligned_alloc(unsigned long, unsigned long);
extern "C" void free(void*);

extern "C" void kjit_barrier() {
  kjit_self()->site = kjit_barrier_site();
  kjit_suspend();
}

static void report(const Thread& self, kjit::abi::Fault::Kind kind, long arrived = 0) {
  kjit::native::kjit_write_fault(self.errors, kind, self.id, NAME, "", "", 0, arrived, self.block,
                                 0, 0, SIZE, 0, 0, 0);
}

// Room for what a thread keeps across barriers. Null if there is none.
extern "C" void* kjit_frame(Thread* self, unsigned long size, unsigned long alignment) {
  size = (size + alignment - 1) / alignment * alignment;
  char*& frames = *self->frames;
  if (frames == nullptr) frames = static_cast<char*>(aligned_alloc(alignment, size * SIZE));
  if (frames != nullptr) return frames + size * self->local;
  report(*self, kjit::abi::Fault::no_memory);
  self->site = -1;
  return nullptr;
}

// Each thread is a coroutine. In each round, every one runs on to its next barrier.
static void run_rounds(Thread* threads) {
  for (;;) {
    const Thread* first = threads;
    while (first < threads + SIZE && first->site <= 0) ++first;
    if (first == threads + SIZE) return;
    int here = 0, elsewhere = 0;
#pragma clang loop unroll(disable) vectorize(disable)
    for (int local = 0; local < SIZE; ++local) {
      here += threads[local].site == first->site;
      elsewhere += threads[local].site != first->site && threads[local].site != -1;
    }
    if (elsewhere > 0) return report(*first, kjit::abi::Fault::barrier, here);
#pragma clang loop unroll(disable) vectorize(disable)
    for (int local = 0; local < SIZE; ++local) {
      if (threads[local].site == -1) continue;
      threads[local].site = 0;
      __builtin_coro_resume(threads[local].coroutine);
    }
  }
}

static void run(Thread& self, char* shared, const Arguments& arguments, long begin, long end) {
  constexpr long scratch_bytes = 128, rounded = (SIZE + 127) / 128 * 128;
  auto* const threads =
      static_cast<Thread*>(aligned_alloc(128, (sizeof(Thread) + scratch_bytes) * rounded));
  if (threads == nullptr) return report(self, kjit::abi::Fault::no_memory);
  char* frames = nullptr;
  self.frames = &frames;
  self.scratch = threads + rounded;
  for (long block = begin; block < end; ++block) {
    enter(self, block);
#pragma clang loop unroll(disable) vectorize(disable)
    for (int local = 0; local < SIZE; ++local) {
      place(threads[local] = self, local);
      kjit_thread_main(threads[local], shared, arguments);
    }
    run_rounds(threads);
  }
  free(frames);
  free(threads);
}

#endif
#endif

extern "C" void ENTRY(const char* packed, long begin, long end) {
  const auto& context = *reinterpret_cast<const kjit::abi::LaunchContext*>(packed);
  Thread self{};
  self.count = context.count;
  for (int d = 0; d < 4; ++d) self.extent[d] = context.extent[d];
  self.errors = context.errors;
  self.variables = context.variables;
  self.wide_threads = context.staged;
  // A copy, which the kernel's stores are known to leave alone.
  Arguments arguments;
  __builtin_memcpy(&arguments, packed, BYTES);
  run(self, kjit_shared_storage(), arguments, begin, end);
}
