#pragma once

#include <functional>
#include <string>

#include "kjit/event.hpp"

namespace kjit {

/// Times the work that a stream is given during a scope, and shows the scope as an NVTX range in
/// profilers.
class KJIT_API ScopedTimer {
 public:
  /// A function that receives the time.
  using Report = std::function<void(double milliseconds)>;

  /// Times the current stream. When the scope ends, the timer waits for the work and calls
  /// `report`. With no `report`, it waits and logs the time only if the log takes `info` messages.
  /// A timer that starts during a capture reports nothing.
  explicit ScopedTimer(std::string name, Report report = {});
  /// The same, for `stream`.
  ScopedTimer(std::string name, Stream stream, Report report = {});
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer();

  /// Waits for the work queued so far, and returns the time since the timer started. Throws
  /// UnsupportedError during a capture, where nothing runs.
  double elapsed_milliseconds() const;

 private:
  std::string name_;
  Stream stream_;
  Report report_;
  Event start_;
  bool timing_;
};

}  // namespace kjit
