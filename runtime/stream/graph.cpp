#include "kjit/graph.hpp"

#include "runtime/stream/capture.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"
#include "runtime/stream/route.hpp"

namespace kjit {

using detail::Access;
using detail::Capture;
using detail::state_of;

void Graph::launch() const { launch(detail::this_stream(Access::state(*this, "Graph").device())); }

void Graph::launch(const Stream& stream) const {
  detail::refuse_if_recording("the replay of a graph");
  detail::GraphState& graph = Access::state(*this, "Graph");
  if (&state_of(stream).device() == &graph.device()) {
    graph.launch(state_of(stream), state_of(stream));
  } else {
    detail::Route(state_of(stream)).on(graph.device(), [&](detail::StreamState& own) {
      graph.launch(own, state_of(stream));
    });
  }
}

void Graph::update(const std::function<void()>& work) const {
  update(Access::state(*this, "Graph").stream_for_update(), work);
}

void Graph::update(const Stream& stream, const std::function<void()>& work) const {
  if (stream.device() != device()) {
    fail<ArgumentError>("a graph of {} cannot be updated on a stream of {}", device().id(),
                        stream.device().id());
  }
  const std::shared_ptr<detail::GraphState> graph = state_;  // `work` may reassign this handle.
  detail::run_in_capture(
      stream, work, [](const Stream& held) { Capture::begin(state_of(held), true); },
      [&](const Stream& held) { graph->update(Capture::end(state_of(held))); });
}

Device Graph::device() const { return Access::state(*this, "Graph").device().handle(); }

CUgraph_st* Graph::native_handle() const {
  return static_cast<CUgraph_st*>(Access::state(*this, "Graph").expose().native_handle());
}

CUgraphExec_st* Graph::native_executable() const {
  return static_cast<CUgraphExec_st*>(Access::state(*this, "Graph").expose().native_executable());
}

void begin_capture(const Stream& stream) { Capture::begin(state_of(stream)); }

Graph end_capture(const Stream& stream) {
  return Access::make<Graph>(
      std::make_shared<detail::GraphState>(stream, Capture::end(state_of(stream))));
}

void cancel_capture(const Stream& stream) noexcept {
  if (const auto& state = Access::pointer(stream)) Capture::cancel(*state);
}

}  // namespace kjit
