#include "runtime/cuda/context.hpp"

#include "support/fail.hpp"

namespace kjit::detail {

Context::Context(int ordinal) : ordinal_(ordinal) { KJIT_CUDA(cuDeviceGet, &device_, ordinal); }

Context::Context(int ordinal, CUcontext foreign, std::uint64_t id) : Context(ordinal) {
  foreign_id_ = id;
  handle_ = foreign;
}

int Context::attribute(CUdevice_attribute name) const {
  int value = 0;
  KJIT_CUDA(cuDeviceGetAttribute, &value, name, device_);
  return value;
}

CUcontext Context::handle() {
  CUcontext handle = handle_.load(std::memory_order_acquire);
  if (!is_primary()) {  // By its id, because a new context can get an old one's handle.
    unsigned long long id = 0;
    if (handle != nullptr && driver().cuCtxGetId(handle, &id) == CUDA_SUCCESS && id == foreign_id_)
      return handle;
    handle_ = nullptr;
    fail<DeviceError>("this device's context, on cuda:{}, has been destroyed", ordinal_);
  }
  if (handle != nullptr) return handle;
  const std::lock_guard lock(mutex_);
  if (handle_ == nullptr) {
    KJIT_CUDA(cuDevicePrimaryCtxRetain, &handle, device_);
    handle_ = handle;
  }
  return handle_;
}

ContextScope::ContextScope(Context& context) {
  CUcontext current = nullptr;
  KJIT_CUDA(cuCtxGetCurrent, &current);
  CUcontext wanted = context.handle();
  if (current == wanted) return;
  if (current == nullptr && context.is_primary() && context.ordinal() == 0) {
    // The CUDA runtime would choose this one too, so it may stay, and spare later calls a switch.
    KJIT_CUDA(cuCtxSetCurrent, wanted);
  } else {
    KJIT_CUDA(cuCtxPushCurrent, wanted);
    pushed_ = true;
  }
}

ContextScope::~ContextScope() {
  CUcontext popped = nullptr;
  if (const Driver* api = pushed_ ? open_driver() : nullptr) api->cuCtxPopCurrent(&popped);
}

RelaxedScope::RelaxedScope(Context& context) : context_(context) {
  KJIT_CUDA(cuThreadExchangeStreamCaptureMode, &mode_);
}

RelaxedScope::~RelaxedScope() {
  if (const Driver* api = open_driver()) api->cuThreadExchangeStreamCaptureMode(&mode_);
}

}  // namespace kjit::detail
