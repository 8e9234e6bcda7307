#include "runtime/backend/cuda/context.hpp"

#include "runtime/backend/cuda/cuda_backend.hpp"
#include "support/fail.hpp"

namespace kjit::detail {

std::atomic<void (*)(int) noexcept> before_new_context = nullptr;

Context::Context(int ordinal) : ordinal_(ordinal) { KJIT_CUDA(cuDeviceGet, &device_, ordinal); }

Context::Context(int ordinal, CUcontext foreign, std::uint64_t id) : Context(ordinal) {
  is_primary_ = false;
  handle_ = foreign;
  id_ = id;
}

int Context::attribute(CUdevice_attribute name) const {
  int value = 0;
  KJIT_CUDA(cuDeviceGetAttribute, &value, name, device_);
  return value;
}

int Context::capability() const {
  return (attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10) +
         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

bool Context::is_gone() {
  const Driver* api = open_driver();
  if (is_gone_ || id() == 0 || api == nullptr) return is_gone_;
  unsigned long long now = 0;
  const CUresult result = api->cuCtxGetId(handle_, &now);
  if (result == CUDA_SUCCESS ? now != id() : result != CUDA_ERROR_DEINITIALIZED) is_gone_ = true;
  return is_gone_;
}

CUcontext Context::handle() {
  if (id() == 0) retain();
  if (!is_gone()) return handle_;
  if (!is_primary())
    fail<DeviceError>("this device's context, on cuda:{}, has been destroyed", ordinal_);
  fail<DeviceError>(
      "cuda:{} has been reset, and with it went the arrays, streams, events and graphs that were "
      "on it; ask kjit for the device again, and make new ones",
      ordinal_);
}

void Context::retain() {
  const std::lock_guard lock(mutex_);
  if (id() != 0) return;
  unsigned flags = 0;
  int exists = 0;
  KJIT_CUDA(cuDevicePrimaryCtxGetState, device_, &flags, &exists);
  if (const auto hook = before_new_context.load(); hook != nullptr && exists == 0)
    hook(capability());
  const LongWait waiting;
  KJIT_CUDA(cuDevicePrimaryCtxRetain, &handle_, device_);
  unsigned long long id = 0;
  KJIT_CUDA(cuCtxGetId, handle_, &id);
  id_ = id;
}

void ContextScope::switch_to(Context& context) {
  CUcontext current = nullptr;
  KJIT_CUDA(cuCtxGetCurrent, &current);
  CUcontext wanted = context.handle();
  if (current == nullptr && context.is_primary() && context.ordinal() == 0) {
    // The CUDA runtime would choose this one too, so it may stay, and spare later calls a switch.
    KJIT_CUDA(cuCtxSetCurrent, wanted);
    current = wanted;
  }
  had_context_ = current != nullptr;
  if (current == wanted) return;
  KJIT_CUDA(cuCtxPushCurrent, wanted);
  pushed_ = true;
}

void ContextScope::pop() {
  CUcontext popped = nullptr;
  if (const Driver* api = open_driver()) api->cuCtxPopCurrent(&popped);
}

}  // namespace kjit::detail
