#pragma once

#include <sched.h>

#include <array>
#include <optional>

// The process's cores are those on which any of its threads may run. So pinning one thread, even
// the main one, takes none away from the others.
namespace kjit {

/// The number of the process's cores, as it was at most a second ago, or its CPU quota if that is
/// less.
unsigned available_cores();

/// With room for as many cores as Linux takes.
using CoreSet = std::array<cpu_set_t, 8>;

/// While one exists, its thread may run on all of the process's cores. The threads and the
/// processes that it starts meanwhile inherit those.
class Unpinned {
 public:
  Unpinned() noexcept;
  Unpinned(const Unpinned&) = delete;
  Unpinned& operator=(const Unpinned&) = delete;
  ~Unpinned();

 private:
  std::optional<CoreSet> own_;
};

}  // namespace kjit
