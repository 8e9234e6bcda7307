#pragma once

#include <memory>
#include <utility>

#include "kjit/stream.hpp"

struct CUgraph_st;
struct CUgraphExec_st;

namespace kjit {

/// Captured work, to be replayed. A shared handle that keeps alive the arrays, modules and events
/// that the work uses.
class KJIT_API Graph {
 public:
  /// An empty handle, which refers to no graph.
  Graph() = default;

  /// Queues a replay on the current stream of the graph's device. It is ordered against other work
  /// on its arrays as a launch is, and on a GPU does not wait. Throws UnsupportedError during a
  /// capture, and ArgumentError for an empty handle.
  void launch() const;
  /// The same, on `stream`.
  void launch(const Stream& stream) const;

  /// The device of the stream that it was captured on.
  Device device() const;
  /// The CUgraph, valid as long as this graph lives; null on the CPU. It was instantiated when the
  /// capture ended, so changes to it do not reach `launch`.
  CUgraph_st* native_handle() const;
  /// The CUgraphExec that `launch` replays; null on the CPU. kjit cannot see replays that are made
  /// through either handle, so the caller must order them, and keep this graph until they end.
  CUgraphExec_st* native_executable() const;
  /// False for an empty handle.
  explicit operator bool() const { return state_ != nullptr; }

 private:
  friend detail::Access;
  explicit Graph(std::shared_ptr<detail::GraphState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::GraphState> state_;
};

/// Starts a capture: work on `stream`, and on streams that then wait for it, is recorded instead of
/// run. Throws UnsupportedError if the stream is capturing already.
KJIT_API void begin_capture(const Stream& stream = current_stream());

/// Ends the capture that began on `stream`, joining the other streams that took part. Throws
/// ArgumentError if none began there.
KJIT_API Graph end_capture(const Stream& stream = current_stream());

/// Ends the capture that began on `stream`, if any, and drops what it recorded.
KJIT_API void cancel_capture(const Stream& stream) noexcept;

/// Captures what `work` queues, with `stream` current. An exception from `work` cancels the
/// capture, and propagates. Throws as `begin_capture` does.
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

/// The same, on the current stream.
template <class Work>
Graph capture(Work&& work) {
  return capture(current_stream(), std::forward<Work>(work));
}

}  // namespace kjit
