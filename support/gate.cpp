#include "support/gate.hpp"

#include <algorithm>
#include <thread>

namespace kjit {

void Gate::renew(Count& count) {
  const std::uint64_t generation = NoFork::process_.generation;
  if (count.word >> 32 != generation) count.word = generation << 32;
}

Gate::Closed::Closed(Gate& gate)
    : gate_(&gate), lock_(gate.closing_), outer_(std::exchange(innermost_, &gate)) {
  gate.is_closed_ = true;
  const LongWait waiting;
  for (Count& count : gate.counts_) {
    renew(count);
    using std::chrono::microseconds;
    for (microseconds pause(10); static_cast<std::uint32_t>(count.word) != 0;
         pause = std::min(pause * 2, microseconds(1000)))
      std::this_thread::sleep_for(pause);
  }
}

void Gate::enter_slowly(Count& count, bool is_counted) {
  if (is_counted) --count.word;
  const std::lock_guard lock(closing_);
  is_closed_ = false;  // In a forked child, whoever closed it is gone.
  renew(count);
  ++count.word;
}

}  // namespace kjit
