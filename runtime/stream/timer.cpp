#include "kjit/timer.hpp"

#include <nvtx3/nvToolsExt.h>

#include "runtime/stream/capture.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"

namespace kjit {
namespace detail {

/// It has markers rather than Events, whose waits would take the errors of the work that it times.
struct TimerState {
  std::string name;
  Stream stream;
  /// Null if nothing is to be reported.
  ScopedTimer::Report report;
  Point start;
  std::shared_ptr<Marker> started;

  std::shared_ptr<Marker> new_marker() const {
    return state_of(stream).device().backend().create_marker(true);
  }

  /// Waits, and returns the point that it waited for.
  Point wait_for_now() const {
    if (!started || start.capture || stream.is_capturing()) {
      fail<UnsupportedError>(
          "the timer '{}' is in a capture, where nothing runs; record Events there instead", name);
    }
    Point now = state_of(stream).mark(new_marker());
    now.marker->wait();
    return now;
  }

  void finish() {
    if (!report) return;
    if (!start.capture) return report(wait_for_now().marker->milliseconds_since(*started));
    if (!start.capture->is_open_on(state_of(stream)))
      fail<UnsupportedError>("it began in a capture that ended before it did");
    const std::shared_ptr<Marker> ended = new_marker();
    start.capture->keep(ended);
    state_of(stream).mark(ended);
    start.capture->add_timer({started, ended, std::move(report)});
  }
};

}  // namespace detail

ScopedTimer::ScopedTimer(std::string name, Report report, Replays replays)
    : ScopedTimer(std::move(name), current_stream(), std::move(report), replays) {}

ScopedTimer::ScopedTimer(std::string name, Stream stream, Report report, Replays replays)
    : state_(new detail::TimerState{std::move(name), std::move(stream), std::move(report)}) {
  detail::TimerState& timer = *state_;
  const std::shared_ptr<detail::Capture> capture = detail::state_of(timer.stream).capture();
  if (capture && timer.report && (capture->is_foreign() || replays != Replays::timed)) {
    warn_once("timer in a capture: " + timer.name,
              fmt::format("the timer '{}' will not report, as it is in {}", timer.name,
                          capture->is_foreign()
                              ? "another library's capture, whose replays kjit cannot see"
                              : "a capture; pass ScopedTimer::Replays::timed for a report after "
                                "each replay"));
    timer.report = nullptr;
  } else if (!timer.report && log_enabled(LogLevel::info) && !(capture && capture->is_foreign())) {
    timer.report = [label = timer.name](double milliseconds) {
      log(LogLevel::info, "{} took {:.3f} ms", label, milliseconds);
    };
  }
  if (!capture || timer.report) {
    timer.started = timer.new_marker();
    if (capture) capture->keep(timer.started);
    timer.start = detail::state_of(timer.stream).mark(timer.started);
  }
  nvtxRangePushA(timer.name.c_str());
}

double ScopedTimer::elapsed_milliseconds() const {
  const detail::Point now = state_->wait_for_now();
  now.use.stream->end_wait(now.use.ticket);
  return now.marker->milliseconds_since(*state_->started);
}

ScopedTimer::~ScopedTimer() {
  try {
    state_->finish();
  } catch (const std::exception& error) {
    log(LogLevel::warning, "the timer '{}' failed: {}", state_->name, error.what());
  }
  nvtxRangePop();
}

}  // namespace kjit
