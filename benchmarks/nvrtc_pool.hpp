#pragma once

#include <list>

#include "benchmarks/bare_nvrtc.hpp"
#include "tests/harness/process.hpp"

namespace bench {

/// Processes that compile one source with bare NVRTC, each taking the next job when it is free.
/// They are the counterpart of kjit's workers, with no cache and no checks.
class NvrtcPool {
 public:
  /// Starts the processes, and does not wait for them to load NVRTC.
  NvrtcPool(std::size_t processes, const std::string& nvrtc_path, const std::string& target,
            const std::string& source, const Flags& flags);

  /// Returns when the source has been compiled `count` more times.
  void compile(std::size_t count) const;

 private:
  /// A job is one byte sent to the processes, which answer with one byte when it is done.
  struct Sockets {
    Sockets();
    Sockets(const Sockets&) = delete;
    Sockets& operator=(const Sockets&) = delete;
    ~Sockets();

    int ours = -1;
    int theirs = -1;
  };

  Sockets sockets_;
  std::list<testing_kjit::Process> processes_;
};

}  // namespace bench
