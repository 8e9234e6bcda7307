#pragma once

#include <utility>
#include "support/mutex.hpp"

namespace kjit {

/// A process-wide value that any thread may replace. It outlives statics, and a forked child
/// inherits it whole. `Tag` tells settings of one type apart.
template <class T, class Tag = T>
class SharedSetting {
 public:
  static T get() {
    const std::lock_guard lock(state().mutex);
    return state().value;
  }

  static void set(T value) {
    const std::lock_guard lock(state().mutex);
    std::swap(state().value, value);
  }

  template <class Change>
  static void change(Change apply) {
    const std::lock_guard lock(state().mutex);
    apply(state().value);
  }

 private:
  struct State {
    Mutex mutex;
    T value{};
  };

  static State& state() {
    static auto* const made = new State;
    return *made;
  }
};

}  // namespace kjit
