#include "runtime/backend/cuda/context.hpp"

#include "runtime/backend/cuda/cuda_backend.hpp"
#include "support/fail.hpp"

namespace kjit::detail {

std::atomic<void (*)(int) noexcept> before_new_context = nullptr;

Context::Context(int ordinal) : ordinal_(ordinal) { KJIT_CUDA(cuDeviceGet, &device_, ordinal); }

Context::Context(int ordinal, CUcontext foreign, std::uint64_t id) : Context(ordinal) {
  foreign_id_ = id;
  foreign_ = foreign;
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

CUcontext Context::retain_or_verify() {
  if (!is_primary()) {  // By its id, because a new context can get an old one's handle.
    CUcontext handle = foreign_;
    unsigned long long id = 0;
    if (handle != nullptr && driver().cuCtxGetId(handle, &id) == CUDA_SUCCESS && id == foreign_id_)
      return handle;
    foreign_ = nullptr;
    fail<DeviceError>("this device's context, on cuda:{}, has been destroyed", ordinal_);
  }
  const std::lock_guard lock(mutex_);
  if (CUcontext handle = nullptr; primary_ == nullptr) {
    unsigned flags = 0;
    int exists = 0;
    KJIT_CUDA(cuDevicePrimaryCtxGetState, device_, &flags, &exists);
    if (const auto hook = before_new_context.load(); hook != nullptr && exists == 0)
      hook(capability());
    KJIT_CUDA(cuDevicePrimaryCtxRetain, &handle, device_);
    primary_ = handle;
  }
  return primary_;
}

void ContextScope::switch_to(const Context& context, CUcontext wanted, CUcontext current) {
  if (current == nullptr && context.is_primary() && context.ordinal() == 0) {
    // The CUDA runtime would choose this one too, so it may stay, and spare later calls a switch.
    KJIT_CUDA(cuCtxSetCurrent, wanted);
  } else {
    KJIT_CUDA(cuCtxPushCurrent, wanted);
    pushed_ = true;
  }
}

void ContextScope::pop() {
  CUcontext popped = nullptr;
  if (const Driver* api = open_driver()) api->cuCtxPopCurrent(&popped);
}

}  // namespace kjit::detail
