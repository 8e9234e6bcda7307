#pragma once

// The natives of a kernel that the CPU's scheduler runs; see ir/check_natives.hpp. Whoever includes
// this defines `kjit_simt`, and the macros of ScheduledKernel.

#include "kjit_simt.hpp"

extern "C" {

using kjit::simt::Site;
using kjit::simt::Wait;
using kjit::simt::Word;

kjit::simt::Thread* kjit_simt();
[[noreturn]] void kjit_leave();
unsigned kjit_position();

void kjit_wait(Wait wait, unsigned detail, unsigned mask, Site site) {
  kjit::simt::Thread* self = kjit_simt();
  self->request.wait = wait;
  self->request.detail = detail;
  self->request.mask = mask;
  self->request.position = kjit_position();
  self->request.site = site;
  self->services->suspend(self);
}

void kjit_set_word(unsigned index, Word value) { kjit_simt()->request.words[index] = value; }
Word kjit_word(unsigned index) { return kjit_simt()->request.words[index]; }

/// Only a fiber can be inside a call, and it is simply never resumed.
void kjit_exit() {
  if (!ON_FIBERS) kjit_leave();
  kjit_wait(Wait::ended, 0, 0, nullptr);
}

void kjit_fail(kjit::simt::Failure failure, Site site, Word a, Word b, Word c, Word d, Word e) {
  const Word values[] = {a, b, c, d, e};
  kjit_simt()->services->fail(kjit_simt()->block, kjit_simt()->local, failure, site, values);
  kjit_exit();
}

void kjit_acquire(const void* address) {
  kjit_simt()->services->acquire(kjit_simt()->block, kjit_simt()->local, address);
}

void kjit_fence(unsigned is_for_block) {
  kjit_simt()->services->fence(kjit_simt()->block, kjit_simt()->local, is_for_block != 0);
}

void kjit_poll(Word seen, Site site) {
  kjit_set_word(0, seen);
  kjit_wait(Wait::poll, 0, 0, site);
}

void kjit_wait_for_block(Site site, unsigned detail, Word bit) {
  for (unsigned i = 0; i < 3; ++i) kjit_set_word(i, 0);
  kjit_set_word(3, bit);
  kjit_wait(Wait::barrier, detail, 0, site);
}

}  // extern "C"

#include "accesses.hpp"
