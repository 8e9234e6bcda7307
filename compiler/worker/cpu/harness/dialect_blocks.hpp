#pragma once

// The part of dialect.hpp for kernels that have blocks.

constexpr long shape[] = {BLOCK};

extern "C" long kjit_block_id() { return kjit_self()->block; }
extern "C" long kjit_block_position(int d) { return kjit_self()->block_position[d]; }
extern "C" int kjit_local_id() { return kjit_self()->local; }
extern "C" void* kjit_scratch() { return kjit_self()->scratch; }

extern "C" int kjit_local_position(int d) {
  return static_cast<int>(kjit_self()->position[d] - (kjit_self()->block_position[d] * shape[d]));
}

static void enter(Thread& self, long block) {
  self.block = block;
  for (int d = last; d > 0; block /= self.extent[d] / shape[d], --d)
    self.block_position[d] = block % (self.extent[d] / shape[d]);
  self.block_position[0] = block;
}

static void place(Thread& self, long local) {
  self.local = static_cast<int>(local);
  for (int d = last; d >= 0; local /= shape[d--])
    self.position[d] = (self.block_position[d] * shape[d]) + (local % shape[d]);
  self.id = 0;
  for (int d = 0; d <= last; ++d) self.id = (self.id * self.extent[d]) + self.position[d];
}

/// A row at a time, so that the inner loop is a plain one.
template <class Work>
static void for_each_thread(Thread& self, Work work) {
#pragma clang loop unroll(disable)
  for (long first = 0; first < SIZE; first += shape[last]) {
    place(self, first);
    const long id = self.id;
    const long position = self.position[last];
#pragma clang loop unroll(disable)
    for (long column = 0; column < shape[last]; ++column) {
      self.local = static_cast<int>(first + column);
      self.id = id + column;
      self.position[last] = position + column;
      work(first + column);
    }
  }
}

#if !HAS_BARRIERS || SCHEDULED

static void run(Thread& self, char* shared, const Arguments& arguments, long begin, long end) {
  for (long block = begin; block < end; ++block) {
    enter(self, block);
    for_each_thread(self, [&](long) { kjit_thread_main(self, shared, arguments, 0, nullptr, 0); });
  }
}

#else

struct Block {
  Thread& self;
  char* shared;
  const Arguments& arguments;
  char* frames;
  int* places;
};

extern "C" {

void* aligned_alloc(unsigned long, unsigned long);
void free(void*);

void kjit_barrier() { kjit_pause(); }
void kjit_stand_at(Thread* self, int place) { self->place = place; }

void kjit_run_region(int region, const Block& block) {
  for_each_thread(block.self, [&](long local) {
    if (CAN_STOP && region != 0 && block.places[local] == stopped) return;
    block.self.place = returned;
    kjit_thread_main(block.self, block.shared, block.arguments, region, block.frames, local);
    block.places[local] = block.self.place;
  });
}

}  // extern "C"

static void report(const Thread& self, kjit::abi::Fault::Kind kind, long arrived = 0) {
  kjit::native::kjit_write_fault(self.errors, kind, self.id, NAME, "", "", 0, arrived, self.block,
                                 0, 0, SIZE, 0, 0, 0);
}

static void report_divergence(Thread self, const int* places) {
  int first = 0;
  while (places[first] < 0) ++first;
  long arrived = 0;
#pragma clang loop unroll(disable) vectorize(disable)
  for (int local = 0; local < SIZE; ++local) arrived += places[local] == places[first] ? 1 : 0;
  place(self, first);
  report(self, kjit::abi::Fault::barrier, arrived);
}

static void run(Thread& self, char* shared, const Arguments& arguments, long begin, long end) {
  constexpr long alignment = 4096;
  constexpr long scratch_bytes = (SIZE * 128 + alignment - 1) / alignment * alignment;
  auto* const memory =
      static_cast<char*>(aligned_alloc(alignment, scratch_bytes + kjit_frame_bytes()));
  if (memory == nullptr) return report(self, kjit::abi::Fault::no_memory);
  self.scratch = memory;
  int places[SIZE];
  Block block{self, shared, arguments, memory + scratch_bytes, places};
  for (long number = begin; number < end; ++number) {
    enter(self, number);
    for (int region = 0; region >= 0;) {
      kjit_choose_region(region, &block);
      const Places now(places, SIZE);
      region = now.highest;
      if (region < 0 || now.lowest == region) continue;
      report_divergence(self, places);
      break;
    }
  }
  free(memory);
}

#endif
