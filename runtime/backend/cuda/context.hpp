#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/backend/cuda/driver.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// A GPU's primary context, retained on first use; or one that the program owns. It is known by
/// its id, since a context that is made after a reset or a destruction gets the old one's handle.
class Context {
 public:
  explicit Context(int ordinal);
  Context(int ordinal, CUcontext foreign, std::uint64_t id);

  int ordinal() const { return ordinal_; }
  CUdevice device() const { return device_; }
  bool is_primary() const { return is_primary_; }
  int attribute(CUdevice_attribute name) const;
  /// 90 for 9.0.
  int capability() const;

  /// 0 until a primary context is first used.
  std::uint64_t id() const { return id_.load(std::memory_order_acquire); }
  /// Whether the program has destroyed or reset it.
  bool is_gone();
  /// Throws DeviceError if it has.
  CUcontext handle();

 private:
  void retain();

  std::atomic<std::uint64_t> id_ = 0;
  /// Set before `id_`.
  CUcontext handle_ = nullptr;
  std::atomic<bool> is_gone_ = false;
  int ordinal_;
  CUdevice device_ = 0;
  bool is_primary_ = true;
  Mutex mutex_;
};

/// Makes a context current, and afterwards the one that was.
class ContextScope {
 public:
  [[gnu::always_inline]] explicit ContextScope(Context& context) {
    unsigned long long current = 0;
    if (!had_context_ || driver().cuCtxGetId(nullptr, &current) != CUDA_SUCCESS ||
        current != context.id() || current == 0) [[unlikely]]
      switch_to(context);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    if (pushed_) pop();
  }

 private:
  void switch_to(Context& context);
  static void pop();

  /// Spares a thread that has no context a failing call, which CUDA's tools would report.
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local bool had_context_ = false;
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

/// The same, for calls that can wait for the device.
class WaitingScope {
 public:
  explicit WaitingScope(Context& context) : scope_(context) {}

 private:
  RelaxedScope scope_;
  LongWait waiting_;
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
