#include "compiler/worker/deep_stack.hpp"

#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "compiler/artifact/protocol/channel.hpp"
#include "compiler/artifact/protocol/request.hpp"

namespace kjit {
namespace {

constexpr std::size_t stack_bytes = 64U << 20;
/// Larger than any one frame.
constexpr std::size_t guard_bytes = 1U << 20;

std::uintptr_t stack_top = 0;
const std::string* last_words = nullptr;

/// The handler is reset on entry, so any other fault happens again and ends the worker.
void on_fault(int, siginfo_t* fault, void*) {
  const std::uintptr_t depth = stack_top - reinterpret_cast<std::uintptr_t>(fault->si_addr);
  if (depth < stack_bytes - guard_bytes || depth > stack_bytes + guard_bytes) return;
  ::send(worker_socket, last_words->data(), last_words->size(), MSG_NOSIGNAL);
  ::_exit(1);
}

void* run(void* work) {
  static std::array<char, 1U << 16> spare;
  const stack_t spare_stack{.ss_sp = spare.data(), .ss_size = spare.size()};
  ::sigaltstack(&spare_stack, nullptr);
  stack_top = reinterpret_cast<std::uintptr_t>(&spare_stack);
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND);
  ::sigaction(SIGSEGV, &action, nullptr);
  reinterpret_cast<void (*)()>(work)();
  return nullptr;
}

}  // namespace

bool start_on_deep_stack(void (*work)()) {
  last_words = new std::string(frame_message(encode(
      Response{.failure = Diagnostics::verbatim(
                   "the source nests too deeply: the compiler passed its stack limit of 64M"),
               .is_last = true})));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setguardsize(&attributes, guard_bytes);
  pthread_t thread{};
  return pthread_create(&thread, &attributes, run, reinterpret_cast<void*>(work)) == 0;
}

}  // namespace kjit
