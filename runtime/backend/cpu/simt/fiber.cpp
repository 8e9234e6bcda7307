#include "runtime/backend/cpu/simt/fiber.hpp"

#include <ucontext.h>

#include <array>
#include <cstring>
#include <new>

#ifdef __x86_64__

// swapcontext would make system calls. Each side leaves by a jump, as a return would be
// mispredicted.
extern "C" void kjit_enter_fiber();
asm(R"(
  .pushsection .text
  .macro kjit_switch name, own, other
  .globl \name
  .hidden \name
  .type \name, @function
\name:
  .irp register, rbp, rbx, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, \own(%rdi)
  mov \other(%rdi), %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp, rax
  pop %\register
  .endr
  jmp *%rax
  .size \name, . - \name
  .endm
  kjit_switch kjit_resume_fiber, 0, 8
  kjit_switch kjit_suspend_fiber, 8, 0

  .globl kjit_enter_fiber
  .hidden kjit_enter_fiber
  .type kjit_enter_fiber, @function
kjit_enter_fiber:
  .cfi_startproc
  .cfi_undefined %rip
  mov %rbx, %rdi
  call *%r12
  mov %rbx, %rdi
  call kjit_suspend_fiber
  .cfi_endproc
  .size kjit_enter_fiber, . - kjit_enter_fiber
  .popsection
)");

namespace kjit::detail {

void start_fiber(simt::Thread& thread, void (*run)(simt::Thread*), char*) {
  const std::array<void*, 7> popped = {nullptr,
                                       nullptr,
                                       nullptr,
                                       reinterpret_cast<void*>(run),
                                       &thread,
                                       nullptr,
                                       reinterpret_cast<void*>(&kjit_enter_fiber)};
  thread.stacks[1] = std::memcpy(thread.stack_top - sizeof popped,
                                 static_cast<const void*>(popped.data()), sizeof popped);
}

std::span<const char> state_of_fiber(const simt::Thread& thread) {
  return {static_cast<const char*>(thread.stacks[1]), thread.stack_top};
}

}  // namespace kjit::detail

#else

namespace kjit::detail {

void start_fiber(simt::Thread& thread, void (*run)(simt::Thread*), char* stack) {
  auto* contexts = new (stack) ucontext_t[2];
  thread.stacks[0] = &contexts[0];
  thread.stacks[1] = &contexts[1];
  stack += 2 * sizeof(ucontext_t);
  ::getcontext(&contexts[1]);
  contexts[1].uc_stack = {.ss_sp = stack,
                          .ss_size = static_cast<std::size_t>(thread.stack_top - stack)};
  contexts[1].uc_link = &contexts[0];
  // The GNU C library passes whole registers.
  ::makecontext(&contexts[1], reinterpret_cast<void (*)()>(run), 1, &thread);
}

void kjit_resume_fiber(simt::Thread* thread) {
  ::swapcontext(static_cast<ucontext_t*>(thread->stacks[0]),
                static_cast<ucontext_t*>(thread->stacks[1]));
}

void kjit_suspend_fiber(simt::Thread* thread) {
  ::swapcontext(static_cast<ucontext_t*>(thread->stacks[1]),
                static_cast<ucontext_t*>(thread->stacks[0]));
}

std::span<const char> state_of_fiber(const simt::Thread& thread) {
  return {static_cast<const char*>(thread.stacks[1]), thread.stack_top};
}

}  // namespace kjit::detail

#endif
