#pragma once

// Runs a block whose threads wait only for the whole block, with no scheduler: each stretch of code
// from one barrier to the next becomes a loop over the threads. See cpu/regions.hpp.

/// A thread stands at the start, which is 0, at a barrier from 1 on, or at one of these.
constexpr int returned = -1;
constexpr int stopped = -2;

extern "C" {
/// Ends the thread's turn, with a call of `kjit_stand_at(thread, place)`. Its next starts here.
void kjit_pause();
/// For all the threads of a block.
unsigned long kjit_frame_bytes();
/// Calls `kjit_run_region` with the same arguments, but with a constant for the region.
void kjit_choose_region(int region, void* block);
/// Follows each run of a region.
void kjit_end_round(char* frames);
}

/// The highest place of any thread, and the lowest of any that was not stopped.
struct Places {
  int lowest = __INT_MAX__;
  int highest = stopped;

  Places(const int* places, unsigned count) {
    for (unsigned i = 0; i < count; ++i) {
      const int counted = places[i] == stopped ? __INT_MAX__ : places[i];
      lowest = counted < lowest ? counted : lowest;
      highest = places[i] > highest ? places[i] : highest;
    }
  }
};
