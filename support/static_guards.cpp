// The C++ run-time locks a function's static while it is initialised, and a child that is forked
// meanwhile would wait for that lock for ever. libkjit.so is linked so that its statics use a
// Mutex.

#include <type_traits>

#include "support/mutex.hpp"

namespace kjit {

/// The Itanium C++ ABI gives each static 8 bytes of zeros, and compiled code reads only the first.
struct StaticGuard {
  std::atomic<bool> is_initialised;
  Mutex mutex;
};
static_assert(sizeof(StaticGuard) == 8 && std::is_standard_layout_v<StaticGuard>);

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names.
extern "C" int __wrap___cxa_guard_acquire(StaticGuard* guard) {
  guard->mutex.lock();
  if (!guard->is_initialised) return 1;
  guard->mutex.unlock();
  return 0;
}

extern "C" void __wrap___cxa_guard_release(StaticGuard* guard) {
  guard->is_initialised = true;
  guard->mutex.unlock();
}

extern "C" void __wrap___cxa_guard_abort(StaticGuard* guard) { guard->mutex.unlock(); }
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace kjit
