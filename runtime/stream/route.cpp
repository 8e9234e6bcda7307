#include "runtime/stream/route.hpp"

#include "runtime/stream/capture.hpp"
#include "runtime/stream/release.hpp"

namespace kjit::detail {
namespace {

struct HostWork : Resource {
  explicit HostWork(std::function<void()> work)
      : function(std::make_shared<std::function<void()>>(std::move(work))) {}
  ~HostWork() override {
    release_after(*this, Disturbs::nothing, [held = std::move(function)] {});
  }

  std::shared_ptr<std::function<void()>> function;
};

}  // namespace

StreamState& Route::stream_on(DeviceState& device) const {
  if (&device == &stream_->device()) return *stream_;
  if (!capture_) return device.helper_stream();
  if (device.is_cuda() != stream_->device().is_cuda()) {
    fail<UnsupportedError>(
        "a stream of {} cannot capture work on {}; capture on a stream of that device",
        stream_->device().id(), device.id());
  }
  StreamState& helper = capture_->helper_stream(device);
  if (!helper.capture()) helper.wait(stream_->mark());
  return helper;
}

void Route::on(DeviceState& device, FunctionRef<void(StreamState&)> step) const {
  StreamState& other = stream_on(device);
  if (&other == stream_) return step(other);
  other.wait(stream_->mark());
  step(other);
  stream_->wait(other.mark());
}

void Route::on_host(std::span<const Need> needs, bool may_defer, std::function<void()> work) const {
  const auto host_work = std::make_shared<HostWork>(std::move(work));
  std::vector<Need> all(needs.begin(), needs.end());
  all.push_back({host_work.get(), false});
  stream_->submit(all, [&](Queue& queue, const Capture* capture) {
    if (may_defer || capture != nullptr) return queue.call(*host_work->function);
    const LongWait waiting;
    queue.synchronize();
    (*host_work->function)();
  });
}

}  // namespace kjit::detail
