#pragma once

// A thread of a kernel on a stack of its own. Only generated code is ever left in mid-call there,
// so the scheduler's own frames need no care, and sanitizers see nothing of the switches.

#include <span>

#include "compiler/artifact/convention/simt.hpp"

namespace kjit::detail {

/// The next `resume_fiber` calls `run(&thread)` on that stack, which ends at `thread.stack_top`.
void start_fiber(simt::Thread& thread, void (*run)(simt::Thread*), char* stack);

/// Returns once the thread has suspended itself or returned.
extern "C" void kjit_resume_fiber(simt::Thread* thread);
extern "C" void kjit_suspend_fiber(simt::Thread* thread);

/// All that a suspended thread remembers: its registers and its frames.
std::span<const char> state_of_fiber(const simt::Thread& thread);

}  // namespace kjit::detail
