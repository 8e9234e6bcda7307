#pragma once

#include <functional>
#include <string>

#include "kjit/event.hpp"

namespace kjit {

/// Times the work that a stream is given during a scope, and shows the scope as an NVTX range in
/// profilers.
class KJIT_API ScopedTimer {
 public:
  using Report = std::function<void(double milliseconds)>;

  /// When the scope ends, the timer waits for the work and calls `report`. With no `report` it
  /// waits only if the log takes `info` messages, and logs the time.
  explicit ScopedTimer(std::string name, Report report = {});
  ScopedTimer(std::string name, Stream stream, Report report = {});
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer();

  /// Waits for the work queued so far. UnsupportedError in a capture, where nothing runs.
  double elapsed_milliseconds() const;

 private:
  std::string name_;
  Stream stream_;
  Report report_;
  Event start_;
  bool timing_;
};

}  // namespace kjit
