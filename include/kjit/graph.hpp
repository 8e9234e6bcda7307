#pragma once

#include <functional>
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
  /// on its arrays as a launch is, and on a GPU does not wait. A capture takes in the work that
  /// the graph has now. Throws ArgumentError for an empty handle.
  void launch() const;
  /// The same, on `stream`.
  void launch(const Stream& stream) const;

  /// Captures what `work` queues, and makes that the graph's work. If only arguments, extents or
  /// kernels differ, a GPU's graph is not instantiated again. Replays that are queued already keep
  /// their work, and so does the graph if this throws.
  ///
  /// The capture is on the stream that the graph was made on, or once that is gone, on the current
  /// one of its device. Throws as `capture` does.
  void update(const std::function<void()>& work) const;
  /// The same, on `stream`. Throws ArgumentError if that is of another device.
  void update(const Stream& stream, const std::function<void()>& work) const;

  /// The device of the stream that it was captured on.
  Device device() const;
  /// The CUgraph, valid until this graph is updated or gone; null on the CPU. It was instantiated
  /// when the capture ended, so changes to it do not reach `launch`.
  CUgraph_st* native_handle() const;
  /// The CUgraphExec that `launch` replays; null on the CPU. An update may replace it. kjit cannot
  /// see replays that are made through either handle, so the caller must order them, and keep this
  /// graph as it is until they end.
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

namespace detail {

template <class Work, class Begin, class End>
auto run_in_capture(const Stream& stream, Work&& work, Begin begin, End end) {
  const StreamScope scope(stream);
  const Stream held = current_stream();  // `work` may drop or reassign the caller's handle.
  begin(held);
  try {
    std::forward<Work>(work)();
  } catch (...) {
    cancel_capture(held);
    throw;
  }
  return end(held);
}

}  // namespace detail

/// Captures what `work` queues, with `stream` current. An exception from `work` cancels the
/// capture, and propagates. Throws as `begin_capture` does.
template <class Work>
Graph capture(const Stream& stream, Work&& work) {
  return detail::run_in_capture(stream, std::forward<Work>(work), begin_capture, end_capture);
}

/// The same, on the current stream.
template <class Work>
Graph capture(Work&& work) {
  return capture(current_stream(), std::forward<Work>(work));
}

/// Inside a capture of kjit's: makes each replay run what `body` queues for as long as the first
/// element of `flag` is not 0. The device tests it before each turn. `body` is called once, now.
///
/// The loop starts after all earlier work of the capture, on any stream, and all later work follows
/// it. If `body` throws, the capture goes on without the loop. Throws UnsupportedError outside a
/// capture, and ArgumentError unless the flag holds real numbers or bools that the device can read.
KJIT_API void capture_while(const AnyArray& flag, const std::function<void()>& body);
/// The same, in the capture that `stream` is in, and with that stream current.
KJIT_API void capture_while(const Stream& stream, const AnyArray& flag,
                            const std::function<void()>& body);

/// As `capture_while`, but the work runs at most once.
KJIT_API void capture_if(const AnyArray& flag, const std::function<void()>& body);
/// The same, in the capture that `stream` is in, and with that stream current.
KJIT_API void capture_if(const Stream& stream, const AnyArray& flag,
                         const std::function<void()>& body);

}  // namespace kjit
