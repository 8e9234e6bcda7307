#include "runtime/backend/cpu/cpu_queue.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>

#include "runtime/backend/cpu/cpu_graph.hpp"
#include "runtime/backend/cpu/host_algorithms.hpp"
#include "runtime/backend/cpu/host_loops.hpp"
#include "runtime/backend/cpu/scheduled_function.hpp"
#include "runtime/backend/cpu/shared_object.hpp"
#include "runtime/backend/cpu/simt/grid_run.hpp"
#include "runtime/plan/walk.hpp"
#include "support/fail.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// A capture in progress. Only the queue that began it owns it.
struct OpenCapture {
  Mutex mutex;
  std::unique_ptr<CpuRecording> recording = std::make_unique<CpuRecording>();
};

struct CpuMarker : Marker {
  bool is_reached() override { return true; }
  void wait() override {}
  void* native_handle() override { return nullptr; }
  double milliseconds_since(Marker& start) override {
    return std::chrono::duration<double, std::milli>(time.load() -
                                                     static_cast<CpuMarker&>(start).time.load())
        .count();
  }

  std::atomic<Clock::time_point> time;
  std::weak_ptr<OpenCapture> fork_from;
};

class CpuQueue : public Queue {
 public:
  void launch(const Launch& launch) override {
    if (launch.surroundings != nullptr) [[unlikely]]
      return schedule(launch);
    const CpuKernel& kernel = cpu_kernel(*launch.function);
    if (joined_.expired()) return kernel.run(launch.arguments.data());
    run([kernel, arguments = copy_of(launch.arguments)] { kernel.run(arguments.get()); });
  }

  void transfer(const Transfer& transfer) override {
    run([transfer] { copy_bytes_on_host(transfer.destination, transfer.source, transfer.bytes); });
  }
  void copy(const CopyPlan& plan) override {
    run([plan] { copy_on_host(plan); });
  }
  void fill(const FillPlan& plan) override {
    run([plan] { fill_on_host(plan); });
  }
  void accumulate(const AccumulatePlan& plan) override {
    run([plan] { accumulate_on_host(plan); });
  }

  std::size_t workspace_bytes(const AlgorithmPlan& plan) override {
    return host_workspace_bytes(plan);
  }
  void compute(const AlgorithmPlan& plan) override {
    run([plan] { run_on_host(plan); });
  }

  void set(void* data, std::span<const std::byte> pattern, std::size_t count) override {
    if (pattern.size() == 1)
      return run([data, value = pattern[0], count] { set_bytes_on_host(data, value, count); });
    FillPlan plan{.destination = make_walk(data, pattern.size(), count),
                  .count = static_cast<std::int64_t>(count),
                  .size = static_cast<int>(pattern.size())};
    std::memcpy(plan.pattern, pattern.data(), pattern.size());
    fill(plan);
  }

  void call(const std::function<void()>& work) override { run(work); }

  void stamp(Stamps& stamps, bool is_end) override {
    run([&stamps, is_end] {
      const abi::Int64 now = Clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
      std::atomic_ref(is_end ? stamps.end : stamps.start).store(now);
      if (!is_end) return;
      std::atomic_ref(stamps.total) += now - stamps.start;
      ++std::atomic_ref(stamps.runs);
    });
  }

  void record(Marker& marker, bool on_replay) override {
    auto& own = static_cast<CpuMarker&>(marker);
    if (joined_.expired() || on_replay) return run([&own] { own.time = Clock::now(); });
    own.fork_from = joined_;
  }

  void wait(Marker& marker) override {
    const auto& fork_from = static_cast<CpuMarker&>(marker).fork_from;
    if (!fork_from.expired()) joined_ = fork_from;
  }

  void synchronize() override {}
  bool is_idle() override { return true; }

  void begin_capture(bool) override { joined_ = begun_ = std::make_shared<OpenCapture>(); }
  std::unique_ptr<Recording> end_capture() override {
    return std::move(std::exchange(begun_, nullptr)->recording);
  }

  void replay(Executable& executable) override { static_cast<CpuExecutable&>(executable).run(); }
  void embed(const std::shared_ptr<const Recording>& recording) override {
    run([recording] { static_cast<const CpuRecording&>(*recording).run(); });
  }

  /// No other library can capture here.
  std::uint64_t capture_id() override { return 0; }
  void attach_to_capture(std::function<void()>) override {
    fail<UnsupportedError>("only kjit captures on the CPU");
  }

  int priority() override { return 0; }
  void* native_handle() override { return nullptr; }

 private:
  static std::shared_ptr<const std::byte> copy_of(std::span<const std::byte> arguments) {
    constexpr std::align_val_t alignment{DType::max_alignment};
    const std::shared_ptr<std::byte> copy(
        static_cast<std::byte*>(::operator new(arguments.size(), alignment)),
        [](std::byte* bytes) { ::operator delete(bytes, alignment); });
    std::ranges::copy(arguments, copy.get());
    return copy;
  }

  void schedule(const Launch& launch) {
    run([kernel = static_cast<ScheduledFunction&>(*launch.function).kernel(),
         grid = grid_of(launch), arguments = copy_of(launch.arguments),
         size = launch.arguments.size(), around = *launch.surroundings] {
      run_grid(*kernel, grid, {arguments.get(), size}, around);
    });
  }

  template <class Step>
  void run(const Step& step) {
    const std::shared_ptr<OpenCapture> capture = joined_.lock();
    if (!capture) return step();
    const std::lock_guard lock(capture->mutex);
    capture->recording->steps.emplace_back(step);
  }

  std::shared_ptr<OpenCapture> begun_;
  std::weak_ptr<OpenCapture> joined_;
};

}  // namespace

std::unique_ptr<Queue> make_cpu_queue() { return std::make_unique<CpuQueue>(); }
std::unique_ptr<Marker> make_cpu_marker() { return std::make_unique<CpuMarker>(); }

}  // namespace kjit::detail
