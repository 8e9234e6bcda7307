#include "runtime/stream/replay_timers.hpp"

#include "runtime/stream/release.hpp"

namespace kjit::detail {

void ReplayTimers::report_after(Use work, std::uint64_t replay) {
  release_after({std::move(work)}, Disturbs::captures, [self = shared_from_this(), replay] {
    for (const ReplayTimer& timer : self->timers_) {
      if (self->replays_ != replay) return;
      const double milliseconds = timer.end->milliseconds_since(*timer.start);
      if (self->replays_ == replay) timer.report(milliseconds);
    }
  });
}

}  // namespace kjit::detail
