#include "runtime/backend/cuda/cuda_queue.hpp"

#include <unistd.h>

#include <array>
#include <optional>
#include <set>
#include <utility>

#include "runtime/backend/cuda/cuda_backend.hpp"
#include "runtime/backend/cuda/cuda_function.hpp"
#include "runtime/backend/cuda/cuda_graph.hpp"
#include "support/fail.hpp"
#include "support/small_list.hpp"

namespace kjit::detail {
namespace {

/// False for work that has yet to end; throws for a failure.
bool is_done(CUresult result, const char* call) {
  if (result != CUDA_ERROR_NOT_READY) check(result, call);
  return result == CUDA_SUCCESS;
}

class CudaMarker : public Marker {
 public:
  CudaMarker(Context& context, bool timing) : event_(context) {
    const RelaxedScope scope(context);
    KJIT_CUDA(cuEventCreate, event_.out(), timing ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
  }

  static CUevent of(Marker& marker) { return static_cast<CudaMarker&>(marker).event_.get(); }

  bool is_reached() override {
    const RelaxedScope scope(event_.context());
    return is_done(driver().cuEventQuery(event_.get()), "cuEventQuery");
  }

  void wait() override {
    const WaitingScope scope(event_.context());
    KJIT_CUDA(cuEventSynchronize, event_.get());
  }

  double milliseconds_since(Marker& start) override {
    const RelaxedScope scope(event_.context());
    float milliseconds = 0;
    KJIT_CUDA(cuEventElapsedTime, &milliseconds, of(start), event_.get());
    return milliseconds;
  }

  void* native_handle() override { return event_.get(); }

 private:
  Owned<CUevent, &Driver::cuEventDestroy> event_;
};

/// The driver waits for a thread's own streams when the thread ends, and can hang there if they
/// still have work. So this waits first.
class OwnStreams {
 public:
  OwnStreams() = default;
  OwnStreams(const OwnStreams&) = delete;
  OwnStreams& operator=(const OwnStreams&) = delete;

  ~OwnStreams() {
    for (Context* context : contexts_) {
      try {
        const RelaxedScope scope(*context);
        driver().cuStreamSynchronize(CU_STREAM_PER_THREAD);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it went with its context.
      }
    }
  }

  void add(Context& context) { contexts_.insert(&context); }

 private:
  std::set<Context*> contexts_;
};

class CudaQueue : public Queue {
 public:
  CudaQueue(CudaDevice& device, int priority) : device_(&device), owned_(device.context()) {
    const RelaxedScope scope(context());
    KJIT_CUDA(cuStreamCreateWithPriority, owned_.out(), CU_STREAM_NON_BLOCKING, priority);
    stream_ = owned_.get();
  }

  CudaQueue(CudaDevice& device, CUstream foreign)
      : device_(&device), owned_(device.context()), stream_(foreign) {
    const RelaxedScope scope(context());
    CUcontext theirs = nullptr;
    if (driver().cuStreamGetCtx(foreign, &theirs) != CUDA_SUCCESS ||
        (theirs != context().handle() && !is_of_green_part(theirs))) {
      fail<ArgumentError>("{} is not a stream of {}", static_cast<void*>(foreign),
                          device.properties().id);
    }
  }

  [[gnu::hot]] void launch(const Launch& launch) override {
    if (noted_ && noted_->add(launch)) [[unlikely]]
      return;
    CUfunction function = static_cast<CudaFunction*>(launch.function)->handle();
    std::size_t size = launch.arguments.size();
    std::array<void*, 5> packed = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch.arguments.data(),
                                   CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    const bool follows_wait = std::exchange(has_just_waited_, false);
    const auto& [x, y, z, width, height] = launch.dialect_grid;
    const ContextScope scope(context());
    if (launch.grid == nullptr && launch.is_word_aligned) {
      KJIT_CUDA(cuLaunchKernel, function, x, y, z, width, height, 1, launch.shared_bytes, stream(),
                nullptr, packed.data());
      return;
    }
    // One by one, so that the driver places them as the image says.
    SmallList<void*, 72> arguments;
    if (launch.grid == nullptr) arguments.push_back(launch.arguments.data());
    for (const std::uint32_t offset : launch.offsets)
      arguments.push_back(&launch.arguments[offset]);
    GridPlan plan = grid_of(launch);
    // A stream waits for another's work to end. A capture would instead let a dependent launch
    // overlap that work too, so that a graph would be ordered less strictly than the stream.
    plan.dependent &= !follows_wait;
    KJIT_CUDA(cuLaunchKernelEx, LaunchConfig(plan, stream()).get(), function,
              arguments.items().data(), nullptr);
  }

  [[gnu::hot]] void transfer(const Transfer& transfer) override {
    const auto& [destination, to, source, from, bytes, captured, pageable] = transfer;
    const ContextScope scope(context());
    std::optional<RelaxedScope> relaxed;
    if (pageable) {
      relaxed.emplace(context());  // The driver may wait for the stream.
      if (bytes >= PinnedRing::least_bytes && !captured &&
          device_->pinned_ring().try_transfer(transfer, stream()))
        return;
    }
    if (to == from) {
      KJIT_CUDA(cuMemcpyDtoDAsync, address(destination), address(source), bytes, stream());
    } else if (from == nullptr) {
      KJIT_CUDA(cuMemcpyHtoDAsync, address(destination), source, bytes, stream());
    } else if (to == nullptr) {
      KJIT_CUDA(cuMemcpyDtoHAsync, destination, address(source), bytes, stream());
    } else if (captured) {  // The peer form needs no pool access, but cannot be captured.
      KJIT_CUDA(cuMemcpyAsync, address(destination), address(source), bytes, stream());
    } else {
      KJIT_CUDA(cuMemcpyPeerAsync, address(destination), CudaDevice::of(*to).context().handle(),
                address(source), CudaDevice::of(*from).context().handle(), bytes, stream());
    }
  }

  void accumulate(const AccumulatePlan& plan) override {
    const ContextScope scope(context());
    device_->element_kernels().launch(plan, stream());
  }

  void copy(const CopyPlan& plan) override {
    const ContextScope scope(context());
    device_->element_kernels().launch(plan, stream());
  }

  void fill(const FillPlan& plan) override {
    const ContextScope scope(context());
    device_->element_kernels().launch(plan, stream());
  }

  std::size_t workspace_bytes(const AlgorithmPlan& plan) override {
    return device_->algorithm_kernels().workspace_bytes(plan);
  }

  void compute(const AlgorithmPlan& plan) override {
    const ContextScope scope(context());
    device_->algorithm_kernels().launch(plan, stream());
  }

  [[gnu::hot]] void set(void* data, std::span<const std::byte> pattern,
                        std::size_t count) override {
    unsigned value = 0;
    for (std::size_t i = pattern.size(); i-- > 0;)
      value = (value << 8) | static_cast<unsigned>(pattern[i]);
    const ContextScope scope(context());
    if (pattern.size() == 1) {
      KJIT_CUDA(cuMemsetD8Async, address(data), static_cast<unsigned char>(value), count, stream());
    } else if (pattern.size() == 2 && address(data) % 4 == 0 && count % 2 == 0) {
      KJIT_CUDA(cuMemsetD32Async, address(data), value | (value << 16), count / 2, stream());
    } else if (pattern.size() == 2) {
      KJIT_CUDA(cuMemsetD16Async, address(data), static_cast<unsigned short>(value), count,
                stream());
    } else {
      KJIT_CUDA(cuMemsetD32Async, address(data), value, count, stream());
    }
  }

  void call(const std::function<void()>& work) override {
    const ContextScope scope(context());
    const CUhostFn run = [](void* function) {
      (*static_cast<const std::function<void()>*>(function))();
    };
    KJIT_CUDA(cuLaunchHostFunc, stream(), run, const_cast<std::function<void()>*>(&work));
  }

  void stamp(Stamps& stamps, bool is_end) override {
    const ContextScope scope(context());
    Stamps* place = &stamps;
    launch_built_in(device_->control_kernel(is_end ? "end" : "start"), 1, 1,
                    static_cast<void*>(&place), stream());
  }

  void record(Marker& marker, bool on_replay) override {
    const RelaxedScope scope(context());
    KJIT_CUDA(cuEventRecordWithFlags, CudaMarker::of(marker), stream(),
              on_replay ? CU_EVENT_RECORD_EXTERNAL : CU_EVENT_RECORD_DEFAULT);
  }

  void wait(Marker& marker) override {
    const RelaxedScope scope(context());
    KJIT_CUDA(cuStreamWaitEvent, stream(), CudaMarker::of(marker), 0);
    has_just_waited_ = true;
  }

  void synchronize() override {
    const WaitingScope scope(context());
    KJIT_CUDA(cuStreamSynchronize, stream_);
  }

  bool is_idle() override {
    const RelaxedScope scope(context());
    return is_done(driver().cuStreamQuery(stream_), "cuStreamQuery");
  }

  void begin_capture(bool may_defer) override {
    if (may_defer) {
      noted_ = std::make_unique<NotedLaunches>();
      return;
    }
    if (stream_ == nullptr || stream_ == CU_STREAM_LEGACY)
      fail<UnsupportedError>("CUDA's legacy default stream cannot be captured; use a kjit::Stream");
    const ContextScope scope(context());
    // Relaxed: other threads' calls do not ruin the capture, and any thread may end it.
    KJIT_CUDA(cuStreamBeginCapture, stream_, CU_STREAM_CAPTURE_MODE_RELAXED);
  }

  std::unique_ptr<Recording> end_capture() override {
    auto recording = std::make_unique<CudaRecording>(context());
    recording->noted = std::move(noted_);
    if (recording->noted) return recording;
    const RelaxedScope scope(context());
    KJIT_CUDA(cuStreamEndCapture, stream_, recording->graph.out());
    return recording;
  }

  void replay(Executable& executable) override {
    const ContextScope scope(context());
    KJIT_CUDA(cuGraphLaunch, static_cast<CudaExecutable&>(executable).handle(), stream_);
  }

  void embed(const std::shared_ptr<const Recording>& recording) override {
    const RelaxedScope scope(context());
    embed_in_capture(static_cast<const CudaRecording&>(*recording), *device_, stream());
    has_just_waited_ = true;  // Only a kernel can be overlapped.
  }

  std::uint64_t capture_id() override { return capture_info().first; }

  void attach_to_capture(std::function<void()> on_destroy) override {
    const RelaxedScope scope(context());
    auto held = std::make_unique<std::function<void()>>(std::move(on_destroy));
    const CUhostFn destroy = [](void* function) {
      (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(function)))();
    };
    CUuserObject object = nullptr;
    KJIT_CUDA(cuUserObjectCreate, &object, held.get(), destroy, 1,
              CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    static_cast<void>(held.release());  // NOLINT(bugprone-unused-return-value): the object has it.
    KJIT_CUDA(cuGraphRetainUserObject, capture_info().second, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  }

  bool is_per_thread() const override { return stream_ == CU_STREAM_PER_THREAD; }

  void admit_thread() override {
    if (::gettid() == ::getpid()) return;  // The main thread ends with the process.
    thread_local OwnStreams streams;
    streams.add(context());
  }

  int priority() override {
    const RelaxedScope scope(context());
    int value = 0;
    KJIT_CUDA(cuStreamGetPriority, stream_, &value);
    return value;
  }

  void* native_handle() override { return stream(); }

 private:
  /// For any work but a launch that is only noted.
  [[gnu::always_inline]] CUstream stream() {
    if (noted_) [[unlikely]]
      capture_noted();
    return stream_;
  }

  [[gnu::noinline]] void capture_noted() {
    begin_capture(false);
    const std::unique_ptr<NotedLaunches> noted = std::move(noted_);
    const ContextScope scope(context());
    noted->for_each([&](const CUDA_KERNEL_NODE_PARAMS& each) {
      KJIT_CUDA(cuLaunchKernel, each.func, each.gridDimX, each.gridDimY, each.gridDimZ,
                each.blockDimX, each.blockDimY, each.blockDimZ, each.sharedMemBytes, stream_,
                each.kernelParams, nullptr);
    });
  }

  Context& context() const { return owned_.context(); }

  /// A green context is a share of the primary one's multiprocessors, with the same memory and
  /// code.
  bool is_of_green_part(CUcontext theirs) const {
    CUgreenCtx green = nullptr;
    return context().is_primary() &&
           driver().cuStreamGetGreenCtx(stream_, &green) == CUDA_SUCCESS && green != nullptr &&
           identify_context(theirs).ordinal == context().ordinal();
  }

  std::pair<std::uint64_t, CUgraph> capture_info() {
    const ContextScope scope(context());
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t id = 0;
    CUgraph graph = nullptr;
    KJIT_CUDA(cuStreamGetCaptureInfo, stream(), &status, &id, &graph, nullptr, nullptr, nullptr);
    if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
      check(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "a capture on this stream");
    return {status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? id + 1 : 0, graph};
  }

  CudaDevice* device_;
  Owned<CUstream, &Driver::cuStreamDestroy> owned_;
  CUstream stream_ = nullptr;
  /// Set while it captures, and the driver does not know.
  std::unique_ptr<NotedLaunches> noted_;
  /// Whether it has waited for a marker since the last launch.
  bool has_just_waited_ = false;
};

}  // namespace

std::unique_ptr<Queue> make_cuda_queue(CudaDevice& device, int priority) {
  return std::make_unique<CudaQueue>(device, priority);
}
std::unique_ptr<Queue> wrap_cuda_queue(CudaDevice& device, CUstream stream) {
  return std::make_unique<CudaQueue>(device, stream);
}
std::unique_ptr<Marker> make_cuda_marker(Context& context, bool timing) {
  return std::make_unique<CudaMarker>(context, timing);
}

}  // namespace kjit::detail
