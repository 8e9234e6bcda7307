#pragma once

// The device itself stamps the time before and after each piece of work, into host memory. Unlike
// events, that also counts every run in a graph's loops and replays, and nobody waits for it.

#include <atomic>
#include <memory>
#include <string>

#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

/// What a profile calls some work.
struct WorkLabel {
  std::string name;
  std::string module{};
  std::string variant{};
  double compile_seconds = 0;
  bool is_graph = false;

  friend auto operator<=>(const WorkLabel&, const WorkLabel&) = default;
};

inline std::atomic<bool> is_profiling = false;

/// If set, it is registered to run at exit whenever a device is first timed. So it runs before that
/// device's driver ends.
inline std::atomic<void (*)()> report_at_exit = nullptr;

void enqueue_between_stamps(const std::shared_ptr<const WorkLabel>& label, StreamState& stream,
                            Capture* capture, FunctionRef<void()> enqueue);

/// Inside `StreamState::submit`. Work with no label is never timed.
template <class Enqueue>
void enqueue_timed(const std::shared_ptr<const WorkLabel>& label, StreamState& stream,
                   Capture* capture, const Enqueue& enqueue) {
  if (!is_profiling.load(std::memory_order_relaxed) || !label) return enqueue();
  enqueue_between_stamps(label, stream, capture, enqueue);
}

}  // namespace kjit::detail
