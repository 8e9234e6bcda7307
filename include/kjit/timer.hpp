#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kjit/event.hpp"

namespace kjit {
namespace detail {
struct TimerState;
}  // namespace detail

/// Times the work that a stream is given during a scope, and shows the scope as an NVTX range in
/// profilers.
class KJIT_API ScopedTimer {
 public:
  /// A function that receives the time.
  using Report = std::function<void(double milliseconds)>;

  /// What a timer that starts during a capture does with its `report`.
  enum class Replays {
    ignored,  ///< It is never called, and a warning says so.
    /// The graph keeps it, and the wait for a replay calls it. So what it refers to must last as
    /// long as the graph and its replays.
    timed,
  };

  /// Times the current stream. When the scope ends, the timer waits for the work and calls
  /// `report`. With no `report`, it waits and logs the time only if the log takes `info` messages;
  /// in a capture, it then logs the time of each replay that is waited for.
  explicit ScopedTimer(std::string name, Report report = {}, Replays replays = Replays::ignored);
  /// The same, for `stream`.
  ScopedTimer(std::string name, Stream stream, Report report = {},
              Replays replays = Replays::ignored);
  ScopedTimer(const ScopedTimer&) = delete;
  ScopedTimer& operator=(const ScopedTimer&) = delete;
  ~ScopedTimer();

  /// Waits for the work queued so far, and returns the time since the timer started. Throws
  /// UnsupportedError during a capture, where nothing runs.
  double elapsed_milliseconds() const;

 private:
  std::unique_ptr<detail::TimerState> state_;
};

}  // namespace kjit
