#pragma once

// The entry point of a dialect kernel on the CPU. It loops over threads, and supplies their
// natives. Clang compiles it for each build, with these macros, and the kernel's IR is linked in as
// `kjit_run`:
//
//   ENTRY, NAME            the entry point's symbol, and the kernel's name
//   BYTES, ALIGNMENT       of the packed arguments
//   SHARED_BYTES, SHARED_ALIGNMENT, COMMON_STATE_BYTES
//   RANK                   of the launch, if the threads need their positions; else 1
//   BLOCK, SIZE            a block's sizes and its threads, if there are blocks
//   SCRATCH_BYTES, HAS_GROUPS, HAS_LEADER    likewise; the leader is the block's first thread
//   PARTIAL_BYTES          for the reducing variant; see ir/reduction_target.hpp
//   HAS_BARRIERS, HAS_TRAPS, CAN_STOP
//   SCHEDULED              the scheduler calls the entry point, for each block or on each fiber
//
// The functions that are only declared here are filled in later; see cpu/threads.hpp.

#if HAS_BARRIERS || HAS_TRAPS
#include "kjit/kernel/fault.hpp"
#else
#include "kjit/kernel/abi.hpp"
#endif
#if SCHEDULED
#include "scheduled.hpp"
#elif HAS_BARRIERS
#include "rounds.hpp"
#endif

struct Thread {
  long count, extent[4], block, block_position[3], wide_threads;
  void *errors, *variables, *scratch, *simt, *partials;
  int phase;
  unsigned tables;
  // The rest differs between the threads of a block.
  long id, position[4];
  int local;
  int place;
  /// The threads that it waits for there: its group's, or 0 for the block.
  int company;
};
static_assert(__builtin_offsetof(Thread, id) == COMMON_STATE_BYTES);

struct alignas(ALIGNMENT) Arguments {
  char bytes[BYTES];
};

constexpr int last = RANK - 1;

extern "C" {

Thread* kjit_self();
[[noreturn]] void kjit_leave();
void kjit_run(const Arguments&);

long kjit_thread_id() { return kjit_self()->id; }
long kjit_thread_count() { return kjit_self()->count; }
long kjit_launch_extent(int d) { return kjit_self()->extent[d]; }
long kjit_thread_position(int d) { return kjit_self()->position[d]; }
long kjit_wide_threads() { return kjit_self()->wide_threads; }
void* kjit_errors() { return kjit_self()->errors; }
void* kjit_variables() { return kjit_self()->variables; }
void* kjit_partials() { return kjit_self()->partials; }
int kjit_phase() { return kjit_self()->phase; }
unsigned kjit_kept_tables() { return kjit_self()->tables; }

[[gnu::nodebug]] void kjit_line() { asm volatile("nop"); }
[[gnu::nodebug]] void kjit_keep(void* variable) { asm volatile("" : : "r"(variable) : "memory"); }

#if SCHEDULED
kjit::simt::Thread* kjit_simt() { return static_cast<kjit::simt::Thread*>(kjit_self()->simt); }
void kjit_block_barrier(Site site, unsigned detail, Word bit) {
  kjit_wait_for_block(site, detail, bit);
}
/// As a vote, since it orders no access to memory.
void kjit_group_barrier(int width) {
  const unsigned first = kjit_simt()->local & (kjit::simt::warp_size - width);
  kjit_wait(Wait::vote, 0, ~0U >> (kjit::simt::warp_size - width) << first, "");
}
#endif

void kjit_stop() {
#if SCHEDULED
  kjit_simt()->request.wait = Wait::stopped;
#elif HAS_BARRIERS
  kjit_self()->place = stopped;
#endif
  kjit_leave();
}

#if HAS_TRAPS
void kjit_trap() {
  kjit::native::kjit_write_fault(kjit_errors(), kjit::abi::Fault::trap, kjit_thread_id(), NAME, "",
                                 "", 0, 0, 0, 0, 0, 0, 0, 0, 0);
  kjit_stop();
}
#endif

void kjit_thread_main(Thread&, char* /*shared*/, const Arguments& arguments, int /*region*/,
                      char* /*frames*/, long /*local*/) {
  kjit_run(arguments);
}

}  // extern "C"

static Thread thread_of(const char* packed) {
  const auto& context = *reinterpret_cast<const kjit::abi::LaunchContext*>(packed);
  Thread self{};
  self.count = context.count;
  for (int d = 0; d < 4; ++d) self.extent[d] = context.extent[d];
  self.errors = context.errors;
  self.variables = context.variables;
  self.wide_threads = context.staged;
  self.tables = context.tables;
  return self;
}

#ifdef BLOCK
#include "dialect_blocks.hpp"
#else

static void place(Thread& self, long id) {
  self.id = id;
  for (int d = last; d > 0; id /= self.extent[d--]) self.position[d] = id % self.extent[d];
  self.position[0] = id;
}

static void run(Thread& self, char* shared, const Arguments& arguments, long begin, long end) {
#if RANK == 1
  for (long id = begin; id < end; ++id) {
    self.id = id;
    kjit_thread_main(self, shared, arguments, 0, nullptr, 0);
  }
#else
  // Divides once a row, so that the inner loop is a plain one.
  for (long id = begin; id < end;) {
    place(self, id);
    const long row = id - self.position[last];
    const long stop = end - row < self.extent[last] ? end - row : self.extent[last];
    for (long column = id - row; column < stop; ++column) {
      self.id = row + column;
      self.position[last] = column;
      kjit_thread_main(self, shared, arguments, 0, nullptr, 0);
    }
    id = row + stop;
  }
#endif
}

#endif

#if SCHEDULED

extern "C" void ENTRY(kjit::simt::Thread* simt) {
  Thread self = thread_of(simt->arguments);
  self.simt = simt;
  self.scratch = simt->frames;
  const long number = static_cast<long>(simt->block_number);
  const unsigned end = ON_FIBERS ? simt->local + 1 : simt->size[0];
#ifdef BLOCK
  enter(self, number);
#endif
  for (unsigned local = ON_FIBERS ? simt->local : 0; local < end; ++local) {
#ifdef BLOCK
    place(self, local);
#else
    place(self, (number * simt->size[0]) + local);
    if (self.id >= self.count) return;
#endif
    simt->local = local;
    kjit_thread_main(self, simt->shared + kjit::simt::shared_start,
                     *reinterpret_cast<const Arguments*>(simt->arguments), 0, nullptr, 0);
  }
}

#else

extern "C" void ENTRY(const char* packed, long begin, long end) {
  Thread self = thread_of(packed);
  // A copy, which the kernel's stores are known to leave alone.
  Arguments arguments;
  __builtin_memcpy(&arguments, packed, BYTES);
  alignas(SHARED_ALIGNMENT) char shared[SHARED_BYTES + 1];
#ifdef PARTIAL_BYTES
  alignas(long) char partials[PARTIAL_BYTES + 1];
  self.partials = partials;
  self.phase = 1;
  kjit_thread_main(self, shared, arguments, 0, nullptr, 0);
  self.phase = 0;
  run(self, shared, arguments, begin, end);
  self.phase = 2;
  kjit_thread_main(self, shared, arguments, 0, nullptr, 0);
#else
  run(self, shared, arguments, begin, end);
#endif
}

#endif
