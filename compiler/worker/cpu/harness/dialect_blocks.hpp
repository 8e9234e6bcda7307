#pragma once

// The part of dialect.hpp for kernels that have blocks.

constexpr long shape[] = {BLOCK};

extern "C" long kjit_block_id() { return kjit_self()->block; }
extern "C" long kjit_block_position(int d) { return kjit_self()->block_position[d]; }
extern "C" int kjit_local_id() { return kjit_self()->local; }
extern "C" void* kjit_all_scratch() { return kjit_self()->scratch; }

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
    const auto run_column = [&](long column) {
      self.local = static_cast<int>(first + column);
      self.id = id + column;
      self.position[last] = position + column;
      work(first + column);
    };
    // What only the leader does would keep the loop from being vectorised.
    if (HAS_LEADER) run_column(0);
#pragma clang loop unroll(disable)
    for (long column = HAS_LEADER; column < shape[last]; ++column) run_column(column);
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
  /// With groups: each thread's Thread::company, and whether it runs in this round.
  int* companies;
  int* goes_on;
};

extern "C" {

void* aligned_alloc(unsigned long, unsigned long);
void free(void*);

void kjit_group_barrier(int width) {
  if (HAS_GROUPS) kjit_self()->company = width;
  kjit_pause();
}
void kjit_barrier() { kjit_group_barrier(0); }
void kjit_stand_at(Thread* self, int place) { self->place = place; }

void kjit_run_region(int region, const Block& block) {
  for_each_thread(block.self, [&](long local) {
    if (HAS_GROUPS && region != 0 && block.goes_on[local] == 0) return;
    if (CAN_STOP && region != 0 && block.places[local] == stopped) return;
    block.self.place = returned;
    kjit_thread_main(block.self, block.shared, block.arguments, region, block.frames, local);
    block.places[local] = block.self.place;
    if (HAS_GROUPS) block.companies[local] = block.self.company;
  });
}

}  // extern "C"

static void report(const Thread& self, kjit::abi::Fault::Kind kind, long arrived = 0,
                   long size = 0) {
  kjit::native::kjit_write_fault(self.errors, kind, self.id, NAME, "", "", 0, arrived, self.block,
                                 0, 0, size, 0, 0, 0);
}

/// A group that is incomplete comes first, as the block may be waiting only for that.
static void report_divergence(Thread self, const Block& block) {
  const int* places = block.places;
  int first = 0;
  while (places[first] < 0) ++first;
  for (int local = SIZE - 1; HAS_GROUPS && local >= 0; --local) {
    if (places[local] >= 0 && block.companies[local] != 0) first = local;
  }
  const int size = HAS_GROUPS && block.companies[first] != 0 ? block.companies[first] : SIZE;
  long arrived = 0;
#pragma clang loop unroll(disable) vectorize(disable)
  for (int i = 0; i < size; ++i)
    arrived += places[(first / size * size) + i] == places[first] ? 1 : 0;
  place(self, first);
  report(self, size == SIZE ? kjit::abi::Fault::barrier : kjit::abi::Fault::group, arrived, size);
}

/// Chooses the first place at which a whole group stands, and lets all such groups go on from it.
/// Returns that place, or `returned` if there is none.
static int release_groups(const Block& block) {
  int region = returned;
  for (int local = 0; local < SIZE; ++local) block.goes_on[local] = 0;
  for (int local = 0; local < SIZE; ++local) {
    const int place = block.places[local];
    const int size = block.companies[local];
    if (place < 0 || size == 0 || (region != returned && place != region)) continue;
    const int first = local & -size;
    const Places group(block.places + first, size);
    if (group.lowest != group.highest) continue;
    region = place;
    for (int i = first; i < first + size; ++i) block.goes_on[i] = 1;
    local = first + size - 1;
  }
  return region;
}

static void run(Thread& self, char* shared, const Arguments& arguments, long begin, long end) {
  constexpr long alignment = 4096;
  constexpr long scratch_bytes = (SCRATCH_BYTES + alignment) / alignment * alignment;
  auto* const memory =
      static_cast<char*>(aligned_alloc(alignment, scratch_bytes + kjit_frame_bytes()));
  if (memory == nullptr) return report(self, kjit::abi::Fault::no_memory);
  self.scratch = memory;
  int places[SIZE];
  int companies[HAS_GROUPS ? SIZE : 1];
  int goes_on[HAS_GROUPS ? SIZE : 1];
  Block block{self, shared, arguments, memory + scratch_bytes, places, companies, goes_on};
  for (long number = begin; number < end; ++number) {
    enter(self, number);
    for (int region = 0; region >= 0;) {
      kjit_choose_region(region, &block);
      kjit_end_round(block.frames);
      const Places now(places, SIZE);
      region = now.highest;
      if (region < 0 || now.lowest == region) {
        for (int local = 0; HAS_GROUPS && local < SIZE; ++local) goes_on[local] = 1;
        continue;
      }
      if (HAS_GROUPS && (region = release_groups(block)) >= 0) continue;
      report_divergence(self, block);
      break;
    }
  }
  free(memory);
}

#endif
