#include "runtime/backend/cpu/kernel_stack.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <atomic>

#ifdef __x86_64__
// swapcontext would make system calls, which take longer than a small launch.
extern "C" void kjit_call_on_stack(const void* arguments, std::int64_t begin, std::int64_t end,
                                   kjit::CpuEntry entry, void* top);
asm(R"(
  .pushsection .text
  .globl kjit_call_on_stack
  .hidden kjit_call_on_stack
  .type kjit_call_on_stack, @function
kjit_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %r8, %rsp
  call *%rcx
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size kjit_call_on_stack, . - kjit_call_on_stack
  .popsection
)");
#endif

namespace kjit::detail {
namespace {

/// Whole pages, whatever their size.
constexpr std::size_t stack_guard_bytes = 64 << 10;
/// For the maths library, and the program's signal handlers.
constexpr std::size_t stack_margin_bytes = 512 << 10;
/// Stacks of this size are kept for later launches. A larger one gives its memory back at once.
constexpr std::size_t usual_stack_bytes = 8 << 20;

struct alignas(64) SpareStack {
  std::atomic<std::byte*> memory;
};

/// By core, so that their number is bounded, and each is likely to be in the cache.
std::atomic<std::byte*>& spare_stack() {
  static constinit std::array<SpareStack, 256> spares{};
  return spares[static_cast<unsigned>(::sched_getcpu()) % spares.size()].memory;
}

/// Null if there is no room. Only the pages that a kernel touches take memory.
std::byte* map_stack(std::size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  ::mprotect(memory, stack_guard_bytes, PROT_NONE);
  return static_cast<std::byte*>(memory);
}

}  // namespace

void KernelStack::take(std::uint64_t needed_bytes) {
  const std::size_t whole_pages = ((needed_bytes / stack_guard_bytes) + 1) * stack_guard_bytes;
  bytes_ = std::max(usual_stack_bytes, stack_guard_bytes + stack_margin_bytes + whole_pages);
  if (bytes_ == usual_stack_bytes) memory_ = spare_stack().exchange(nullptr);
  if (memory_ == nullptr) memory_ = map_stack(bytes_);
}

void KernelStack::give_back() {
  std::byte* unwanted = bytes_ == usual_stack_bytes ? spare_stack().exchange(memory_) : memory_;
  if (unwanted != nullptr) ::munmap(unwanted, bytes_);
}

void KernelStack::switch_and_call(CpuEntry entry, const void* arguments, std::int64_t begin,
                                  std::int64_t end) const {
#ifdef __x86_64__
  kjit_call_on_stack(arguments, begin, end, entry, memory_ + bytes_);
#else
  ucontext_t caller{};
  ucontext_t kernel{};
  ::getcontext(&kernel);
  kernel.uc_stack = {.ss_sp = memory_, .ss_size = bytes_};
  kernel.uc_link = &caller;
  // The GNU C library passes whole registers.
  ::makecontext(&kernel, reinterpret_cast<void (*)()>(entry), 3, arguments, begin, end);
  ::swapcontext(&caller, &kernel);
#endif
}

}  // namespace kjit::detail
