#pragma once

#include <pthread.h>

#include <atomic>

namespace kjit {

/// The process's one T, made on first use and never destroyed, so statics may use it at exit.
/// A forked child starts with a new one: it is for what belongs to the parent's threads, which are
/// gone there. If T has `abandon()`, the child first calls that on the inherited one.
template <class T>
class ProcessLocal {
 public:
  static T& get() {
    T* existing = instance.load(std::memory_order_acquire);
    return existing != nullptr ? *existing : create();
  }

 private:
  static T& create() {
    static_cast<void>(registered);
    T* made = new T;
    T* existing = nullptr;
    if (instance.compare_exchange_strong(existing, made)) return *made;
    delete made;
    return *existing;
  }

  static void forget() {
    T* old = instance.exchange(nullptr);
    if (old == nullptr) return;
    inherited = old;
    if constexpr (requires { old->abandon(); }) old->abandon();
  }

  // At load, since a handler that is added while a fork is under way misses that fork.
  static inline const int registered = pthread_atfork(nullptr, nullptr, forget);
  static inline std::atomic<T*> instance = nullptr;
  static inline T* volatile inherited = nullptr;  // Keeps leak checkers quiet in the child.
};

}  // namespace kjit
