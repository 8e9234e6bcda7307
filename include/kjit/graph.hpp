#pragma once

#include <memory>
#include <utility>

#include "kjit/stream.hpp"

namespace kjit {

/// Captured work, to be replayed. A shared handle that keeps alive the arrays, modules and events
/// that the work uses.
class KJIT_API Graph {
 public:
  Graph() = default;

  /// Queues a replay, by default on the current stream of the graph's device. It is ordered against
  /// other work on its arrays as a launch is.
  void launch() const;
  void launch(const Stream& stream) const;

  Device device() const;
  explicit operator bool() const { return state_ != nullptr; }

 private:
  friend detail::Access;
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::GraphState> state_;
};

/// From now on, work on `stream` and on streams forked from it is recorded instead of run.
/// Throws UnsupportedError if it is capturing already.
KJIT_API void begin_capture(const Stream& stream = current_stream());

/// Joins the forked streams, and ends the capture that began on `stream`.
KJIT_API Graph end_capture(const Stream& stream = current_stream());

/// Ends the capture that began on `stream`, if any, and drops what it recorded.
KJIT_API void cancel_capture(const Stream& stream) noexcept;

/// Captures what `work` queues, with `stream` current. An exception cancels the capture.
template <class Work>
Graph capture(const Stream& stream, Work&& work) {
  const StreamScope scope(stream);
  const Stream held = current_stream();  // `work` may drop or reassign the caller's handle.
  begin_capture(held);
  try {
    std::forward<Work>(work)();
  } catch (...) {
    cancel_capture(held);
    throw;
  }
  return end_capture(held);
}

template <class Work>
Graph capture(Work&& work) {
  return capture(current_stream(), std::forward<Work>(work));
}

}  // namespace kjit
