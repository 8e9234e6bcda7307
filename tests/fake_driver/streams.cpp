// Streams, events, captures and graphs.

#include <algorithm>

#include "tests/fake_driver/model.hpp"

namespace fake {
namespace {

struct Event {
  CUcontext context;
  std::shared_ptr<Stream> stream;
  std::uint64_t position = 0;
  std::shared_ptr<Capture> capture;
  Clock clock;
};

struct State {
  Table<CUstream, Stream> streams;
  Table<CUevent, Event> events;
  Table<CUgraph, Graph> graphs;
  Table<CUgraphExec, Graph> executables;
  Table<CUuserObject, void> user_objects;
  /// Destroyed ones too, as their work still runs.
  std::vector<std::shared_ptr<Stream>> every_stream;
  std::map<std::shared_ptr<Capture>, CUgraph> captures;
  cuuint64_t last_capture = 0;
};

State& state() { return lasting<State>(); }

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

void break_if(bool breaks, Capture& capture, const char* text) {
  capture.is_broken |= breaks;
  require(!breaks, text, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void finish(Stream& stream) {
  if (stream.capture) break_if(true, *stream.capture, "a capturing stream was waited for");
  stream.run_until(stream.tail());
}

/// Whether it had been reached before this call, which runs it.
bool reach(CUevent handle) {
  unsafe_call();
  const Event& event = *state().events.at(handle);
  require(!event.capture, "the event was recorded in a capture", CUDA_ERROR_CAPTURED_EVENT);
  if (!event.stream || event.stream->done >= event.position) return true;
  event.stream->run_until(event.position);
  return false;
}

void wait(const std::shared_ptr<Stream>& stream, const Event& event) {
  if (stream->capture)
    break_if(stream->capture != event.capture, *stream->capture,
             "a capture waited for work outside it");
  if (!event.capture) {
    if (event.stream) stream->add([event] { event.stream->run_until(event.position); });
    return;
  }
  require(state().captures.contains(event.capture), "the event's capture has ended");
  if (!std::exchange(stream->capture, event.capture)) event.capture->streams.push_back(stream);
  for (const auto& [other, count] : event.clock)
    stream->clock[other] = std::max(stream->clock[other], count);
}

CUgraph end_capture(Stream& origin) {
  const std::shared_ptr<Capture> capture = origin.capture;
  require(capture && capture->streams.front().get() == &origin, "no capture began here");
  Clock joined = origin.clock;
  bool is_joined = true;
  for (const auto& stream : capture->streams) {
    is_joined &= joined[stream.get()] == stream->clock[stream.get()];
    stream->capture.reset();
    stream->clock.clear();
  }
  capture->streams.clear();
  CUgraph graph = state().captures.extract(capture).mapped();
  capture->graph.reset();
  if (capture->is_broken) throw Refusal{CUDA_ERROR_STREAM_CAPTURE_INVALIDATED};
  require(is_joined, "a forked stream was not joined", CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
  return graph;
}

}  // namespace

void Stream::run_until(std::uint64_t position) {
  while (done < position) {
    const Work work = std::move(queued.front());
    queued.pop_front();
    ++done;
    work();
  }
}

void Stream::add(Work work) {
  if (!capture) return queued.push_back(std::move(work));
  capture->graph->nodes.push_back(std::move(work));
  ++clock[this];
}

Stream& stream_of(CUstream handle) {
  Stream& stream = *state().streams.at(handle);
  require(stream.context == current_context(), "the stream's context is not current");
  return stream;
}

void run_streams_of(CUcontext context) {
  unsafe_call();
  for (const auto& stream : state().every_stream) {
    if (stream->context == context) finish(*stream);
  }
  std::erase_if(state().every_stream, [](const auto& stream) {
    return stream.use_count() == 1 && stream->queued.empty();
  });
}

void unsafe_call() {
  for (const auto& [capture, graph] : state().captures) {
    break_if(capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                 thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED,
             *capture, "a strict capture forbids it");
  }
}

void disturbing_call() {
  for (const auto& [capture, graph] : state().captures)
    break_if(true, *capture, "a capture is open");
}

}  // namespace fake

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned, int priority) {
  ENTRY(*stream = state().streams.add(state().every_stream.emplace_back(
            std::make_shared<Stream>(Stream{current_context(), std::clamp(priority, -5, 0)}))));
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}
CUresult cuStreamDestroy(CUstream stream) {
  ENTRY(require(!stream_of(stream).capture, "it is capturing"); state().streams.erase(stream));
}
CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  ENTRY(*priority = stream_of(stream).priority);
}
CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  ENTRY(*context = state().streams.at(stream)->context);
}
CUresult cuStreamSynchronize(CUstream stream) { ENTRY(unsafe_call(); finish(stream_of(stream))); }

CUresult cuStreamQuery(CUstream handle) {
  return entry(__func__, [&] {
    const bool was_idle = stream_of(handle).queued.empty();
    finish(stream_of(handle));
    if (!was_idle) throw Refusal{CUDA_ERROR_NOT_READY};
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  ENTRY(stream_of(stream).add([=] { function(data); }));
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  ENTRY(*event = state().events.add(std::make_shared<Event>(Event{current_context()})));
}
CUresult cuEventDestroy(CUevent event) { ENTRY(state().events.erase(event)); }
CUresult cuEventQuery(CUevent event) {
  ENTRY(if (!reach(event)) throw Refusal{CUDA_ERROR_NOT_READY});
}
CUresult cuEventSynchronize(CUevent event) { ENTRY(reach(event)); }
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  ENTRY(require(reach(start) && reach(end), "not reached"); *milliseconds = 1);
}
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  ENTRY(stream_of(stream); wait(state().streams.at(stream), *state().events.at(event)));
}

CUresult cuEventRecordWithFlags(CUevent handle, CUstream stream_handle, unsigned flags) {
  return entry(__func__, [&] {
    Stream& stream = stream_of(stream_handle);
    Event& event = *state().events.at(handle);
    require(event.context == stream.context, "the event is of another context");
    if (flags == CU_EVENT_RECORD_EXTERNAL) {
      require(stream.capture != nullptr, "an external record needs a capture");
      stream.add([handle] { state().events.at(handle); });
    } else {
      event = {event.context, state().streams.at(stream_handle), stream.tail(), stream.capture,
               stream.clock};
    }
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  ENTRY(std::swap(*mode, thread_mode));
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return entry(__func__, [&] {
    Stream& stream = stream_of(handle);
    require(!stream.capture, "it is capturing already");
    stream.capture = std::make_shared<Capture>(
        Capture{++state().last_capture, mode, {state().streams.at(handle)}});
    state().captures[stream.capture] = state().graphs.add(stream.capture->graph);
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  ENTRY(*graph = end_capture(stream_of(stream)));
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode**, const CUgraphEdgeData**,
                                size_t*) {
  return entry(__func__, [&] {
    const std::shared_ptr<Capture>& capture = stream_of(stream).capture;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!capture) return;
    *status =
        capture->is_broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *id = capture->id;
    *graph = state().captures.at(capture);
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  ENTRY(*executable = state().executables.add(state().graphs.at(graph)));
}
CUresult cuGraphDestroy(CUgraph graph) { ENTRY(disturbing_call(); state().graphs.erase(graph)); }
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  ENTRY(disturbing_call(); state().executables.erase(executable));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return entry(__func__, [&] {
    require(!stream_of(stream).capture, "a replay cannot be captured");
    stream_of(stream).add([graph = state().executables.at(executable)] {
      for (const Work& node : graph->nodes) node();
    });
  });
}

CUresult cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned,
                            unsigned) {
  ENTRY(*object = state().user_objects.add(std::shared_ptr<void>(data, destroy)));
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned, unsigned) {
  ENTRY(state().graphs.at(graph)->user_objects.push_back(state().user_objects.at(object));
        state().user_objects.erase(object));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
