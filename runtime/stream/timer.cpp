#include "kjit/timer.hpp"

#include <nvtx3/nvToolsExt.h>

#include "support/fail.hpp"
#include "support/log.hpp"

namespace kjit {

ScopedTimer::ScopedTimer(std::string name, Report report)
    : ScopedTimer(std::move(name), current_stream(), std::move(report)) {}

ScopedTimer::ScopedTimer(std::string name, Stream stream, Report report)
    : name_(std::move(name)),
      stream_(std::move(stream)),
      report_(std::move(report)),
      start_(stream_.device()),
      timing_(!stream_.is_capturing()) {
  if (timing_) start_.record(stream_);
  nvtxRangePushA(name_.c_str());
}

double ScopedTimer::elapsed_milliseconds() const {
  if (!timing_ || stream_.is_capturing())
    fail<UnsupportedError>(
        "the timer '{}' is in a capture, where nothing runs; record Events there instead", name_);
  const Event now(stream_.device());
  now.record(stream_);
  return kjit::elapsed_milliseconds(start_, now);
}

ScopedTimer::~ScopedTimer() {
  try {
    if (timing_ && report_) {
      report_(elapsed_milliseconds());
    } else if (timing_ && log_enabled(LogLevel::info)) {
      log(LogLevel::info, "{} took {:.3f} ms", name_, elapsed_milliseconds());
    }
  } catch (const std::exception& error) {
    log(LogLevel::warning, "the timer '{}' failed: {}", name_, error.what());
  }
  nvtxRangePop();
}

}  // namespace kjit
