#include "support/cores.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>
#include <memory>

#include "support/cpu_quota.hpp"
#include "support/process_local.hpp"
#include "support/quantity.hpp"

namespace kjit {
namespace {

/// Of the calling thread, for 0. Empty if the thread has gone, or the system will not say.
CoreSet cores_of(pid_t thread) {
  CoreSet cores{};
  ::sched_getaffinity(thread, sizeof cores, cores.data());
  return cores;
}

unsigned count_of(const CoreSet& cores) {
  return static_cast<unsigned>(CPU_COUNT_S(sizeof cores, cores.data()));
}

unsigned online_cores() {
  return static_cast<unsigned>(std::max(1L, ::sysconf(_SC_NPROCESSORS_ONLN)));
}

CoreSet process_cores(CoreSet all) {
  const unsigned most = online_cores();
  const auto add = [&](pid_t thread) {
    const CoreSet more = cores_of(thread);
    CPU_OR_S(sizeof all, all.data(), all.data(), more.data());
  };
  add(::getpid());
  if (count_of(all) >= most) return all;
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(::opendir("/proc/self/task"), ::closedir);
  while (const dirent* entry = threads ? ::readdir(threads.get()) : nullptr) {
    if (const auto thread = parse_count(entry->d_name)) add(static_cast<pid_t>(*thread));
  }
  return all;
}

/// Asking every thread takes too long to do for each launch.
struct CoreCount {
  const unsigned quota = cpu_quota().value_or(std::numeric_limits<unsigned>::max());
  std::atomic<unsigned> cores = 0;
  std::atomic<std::chrono::steady_clock::time_point> good_until{};
};

}  // namespace

unsigned available_cores() {
  CoreCount& known = ProcessLocal<CoreCount>::get();
  const auto now = std::chrono::steady_clock::now();
  if (now >= known.good_until.load()) {
    const unsigned count = count_of(process_cores(cores_of(0)));
    known.cores = count != 0 ? count : online_cores();
    known.good_until = now + std::chrono::seconds(1);
  }
  return std::min(known.cores.load(), known.quota);
}

Unpinned::Unpinned() noexcept {
  const CoreSet own = cores_of(0);
  const CoreSet all = process_cores(own);
  if (count_of(all) > count_of(own) && ::sched_setaffinity(0, sizeof all, all.data()) == 0)
    own_ = own;
}

Unpinned::~Unpinned() {
  if (own_) ::sched_setaffinity(0, sizeof *own_, own_->data());
}

}  // namespace kjit
