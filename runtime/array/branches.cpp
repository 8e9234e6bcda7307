// capture_while and capture_if.

#include "kjit/graph.hpp"
#include "runtime/array/array_state.hpp"
#include "runtime/stream/capture.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"
#include "support/numbers.hpp"

namespace kjit {
namespace {

void capture_branch(const char* name, bool repeats, const Stream& given, const AnyArray& flag,
                    const std::function<void()>& body) {
  detail::refuse_if_recording(name);
  const StreamScope scope(given);
  const Stream held = current_stream();  // `body` may drop or reassign the caller's handle.
  detail::StreamState& stream = detail::state_of(held);
  const detail::Elements& array = detail::state_of(flag);
  const DType::Kind kind = array.dtype.kind();
  if (!is_number(array.dtype) || kind == DType::Kind::complex || array.size == 0 ||
      array.layout > Layout::strided) {
    fail<ArgumentError>(
        "{} needs a flag with at least one real number or bool, neither indexed nor bucketed, got "
        "{}",
        name, array.describe());
  }
  if (!is_within_reach(array, stream.device())) {
    fail<ArgumentError>("{}: the flag is on {}, but the capture is on {}", name, array.device->id(),
                        stream.device().id());
  }
  const std::shared_ptr<detail::Capture> capture = stream.capture();
  if (!capture) {
    fail<UnsupportedError>("{} works only inside a capture, and this stream of {} is in none", name,
                           stream.device().id());
  }
  const bool is_integer = kind == DType::Kind::boolean || kind == DType::Kind::signed_integer ||
                          kind == DType::Kind::unsigned_integer;
  const detail::BranchFlag first{static_cast<const unsigned char*>(array.data()),
                                 static_cast<int>(array.dtype.size()), !is_integer};
  // `body` may drop the flag's handle too.
  const std::shared_ptr<detail::Allocation> memory = array.memory;
  const detail::Need need = array.need(false);
  capture->add_branch(stream, {.flag = first, .repeats = repeats}, {&need, 1}, body);
}

/// The capture may be on another device than the current one.
Stream stream_for(const AnyArray& flag) {
  const Stream current = current_stream();
  return current.is_capturing() ? current : current_stream(flag.device());
}

}  // namespace

void capture_while(const Stream& stream, const AnyArray& flag, const std::function<void()>& body) {
  capture_branch("capture_while", true, stream, flag, body);
}
void capture_while(const AnyArray& flag, const std::function<void()>& body) {
  capture_while(stream_for(flag), flag, body);
}
void capture_if(const Stream& stream, const AnyArray& flag, const std::function<void()>& body) {
  capture_branch("capture_if", false, stream, flag, body);
}
void capture_if(const AnyArray& flag, const std::function<void()>& body) {
  capture_if(stream_for(flag), flag, body);
}

}  // namespace kjit
