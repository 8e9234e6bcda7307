#pragma once

#include <array>

#include "support/mutex.hpp"

namespace kjit {

/// While one exists, no new descriptor gets the number of a standard stream that the program has
/// closed. Even for a moment, another thread could print into it. A thread has one at a time.
class StandardNumbersTaken {
 public:
  StandardNumbersTaken();
  StandardNumbersTaken(const StandardNumbersTaken&) = delete;
  StandardNumbersTaken& operator=(const StandardNumbersTaken&) = delete;
  /// Keeps errno.
  ~StandardNumbersTaken();

 private:
  /// Held only if a stream is closed.
  std::unique_lock<Mutex> lock_;
  std::array<bool, 3> is_filled_{};
};

}  // namespace kjit
