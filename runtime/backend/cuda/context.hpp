#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/backend/cuda/driver.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// A GPU's primary context, retained on first use and for good; or one that the program owns.
class Context {
 public:
  explicit Context(int ordinal);
  Context(int ordinal, CUcontext foreign, std::uint64_t id);

  int ordinal() const { return ordinal_; }
  CUdevice device() const { return device_; }
  bool is_primary() const { return foreign_id_ == 0; }
  int attribute(CUdevice_attribute name) const;
  /// 90 for 9.0.
  int capability() const;

  /// Throws DeviceError if the program has destroyed its context.
  CUcontext handle() {
    CUcontext ready = primary_.load(std::memory_order_acquire);
    return ready != nullptr ? ready : retain_or_verify();
  }

 private:
  CUcontext retain_or_verify();

  std::atomic<CUcontext> primary_ = nullptr;
  int ordinal_;
  CUdevice device_ = 0;
  std::uint64_t foreign_id_ = 0;
  std::atomic<CUcontext> foreign_ = nullptr;
  Mutex mutex_;
};

/// Makes a context current, and afterwards the one that was.
class ContextScope {
 public:
  [[gnu::always_inline]] explicit ContextScope(Context& context) {
    CUcontext current = nullptr;
    KJIT_CUDA(cuCtxGetCurrent, &current);
    if (CUcontext wanted = context.handle(); wanted != current) switch_to(context, wanted, current);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (pushed_) pop();
  }

 private:
  void switch_to(const Context& context, CUcontext wanted, CUcontext current);
  static void pop();

  bool pushed_ = false;
};

/// The same, for calls that the driver would refuse while any thread captures in its strict
/// default mode, ruining that capture too. kjit itself keeps such calls off capturing streams.
class RelaxedScope {
 public:
  explicit RelaxedScope(Context& context) : context_(context) {
    KJIT_CUDA(cuThreadExchangeStreamCaptureMode, &mode_);
  }
  RelaxedScope(const RelaxedScope&) = delete;
  RelaxedScope& operator=(const RelaxedScope&) = delete;
  ~RelaxedScope() {
    if (const Driver* api = open_driver()) api->cuThreadExchangeStreamCaptureMode(&mode_);
  }

 private:
  ContextScope context_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Owns a driver handle. Once the context or the driver has gone, so has the handle.
template <class Handle, auto Driver::* destroy>
class Owned {
 public:
  explicit Owned(Context& context) : context_(&context) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  ~Owned() {
    if (handle_ == Handle()) return;
    try {
      const RelaxedScope scope(*context_);
      (driver().*destroy)(handle_);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  Context& context() const { return *context_; }
  Handle get() const { return handle_; }
  /// For the call that creates it.
  Handle* out() { return &handle_; }

 private:
  Context* context_;
  Handle handle_{};
};

}  // namespace kjit::detail
