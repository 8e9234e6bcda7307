#pragma once

#include <atomic>

#include "tests/harness/bare_driver.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

/// A further context on the first GPU, as a device of its own.
inline kjit::Device second_context() {
  static const kjit::Device device = kjit::Device::wrap(create_context(0));
  return device;
}

/// Makes a device's context current for bare driver calls.
class BareContext {
 public:
  explicit BareContext(kjit::Device device = kjit::current_device()) {
    BARE(cuCtxPushCurrent, device.native_handle());
  }
  BareContext(const BareContext&) = delete;
  BareContext& operator=(const BareContext&) = delete;
  ~BareContext() {  // NOLINT(bugprone-exception-escape): the constructor found this driver.
    CUcontext popped = nullptr;
    BARE_FUNCTION(cuCtxPopCurrent)(&popped);
  }
};

/// Holds back a GPU stream's later work for a while, so that a missing wait would show. It makes no
/// test depend on timing: with the waits in place, any delay gives the same result.
inline void delay(const kjit::Stream& stream) {
  if (stream.device().is_cpu()) return;
  static const kjit::Kernel sleep =
      kjit::Module::from_cuda(
          "__global__ void sleep() { for (int i = 0; i < 50; ++i) __nanosleep(1000000); }")
          .kernel("sleep");
  sleep.launch(stream, kjit::Grid{});
}

/// Stops a GPU stream until it is opened, to show that a call does not wait. A call that did would
/// hang, so the gate gives up after a long time, and the test fails.
class Gate {
 public:
  explicit Gate(const kjit::Stream& stream) : stream_(stream) {
    const BareContext context(stream.device());
    const CUhostFn hold = [](void* self) {
      Gate& gate = *static_cast<Gate*>(self);
      gate.gave_up_ = !eventually([&] { return gate.is_open_.load(); });
    };
    BARE(cuLaunchHostFunc, stream.native_handle(), hold, this);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {  // NOLINT(bugprone-exception-escape): a test may end so.
    is_open_ = true;
    stream_.synchronize();
    EXPECT_FALSE(gave_up_) << "a call waited for the stream";
  }

 private:
  kjit::Stream stream_;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> gave_up_ = false;
};

/// Counts what it has handed out. Its memory comes from the bare driver, or the heap.
class CountingAllocator : public kjit::Allocator {
 public:
  explicit CountingAllocator(kjit::Device device) : is_cuda_(device.is_cuda()) {}

  void* allocate(std::size_t bytes, std::size_t alignment) override {
    if (live + bytes > limit) return nullptr;
    live += bytes;
    ++calls;
    if (!is_cuda_) return ::operator new(bytes, std::align_val_t{alignment});
    CUdeviceptr data = 0;
    BARE(cuMemAlloc, &data, bytes);
    return reinterpret_cast<void*>(data);
  }

  void deallocate(void* data, std::size_t bytes, std::size_t alignment) override {
    live -= bytes;
    is_cuda_ ? BARE(cuMemFree, reinterpret_cast<CUdeviceptr>(data))
             : ::operator delete(data, std::align_val_t{alignment});
  }

  std::size_t limit = 1 << 30;
  std::size_t live = 0;
  int calls = 0;

 private:
  bool is_cuda_;
};

/// Puts a CountingAllocator behind the current device until the scope ends.
struct AllocatorScope {
  AllocatorScope() { kjit::set_allocator(device, counts); }
  AllocatorScope(const AllocatorScope&) = delete;
  AllocatorScope& operator=(const AllocatorScope&) = delete;
  ~AllocatorScope() { kjit::set_allocator(device, nullptr); }

  kjit::Device device = kjit::current_device();
  std::shared_ptr<CountingAllocator> counts = std::make_shared<CountingAllocator>(device);
};

}  // namespace testing_kjit
