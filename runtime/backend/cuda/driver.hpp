#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <atomic>
#include <string>

namespace kjit::detail {

// Each entry point, with the driver version that gave it the signature we use.
// clang-format off
#define KJIT_DRIVER_FUNCTIONS(X)                                                                   \
  X(cuInit, 2000) X(cuGetErrorName, 6000) X(cuGetErrorString, 6000)                                \
  X(cuDeviceGetCount, 2000) X(cuDeviceGet, 2000) X(cuDeviceGetName, 2000)                          \
  X(cuDeviceGetAttribute, 2000) X(cuDeviceTotalMem, 3020) X(cuDeviceCanAccessPeer, 4000)           \
  X(cuDevicePrimaryCtxRetain, 7000) X(cuDevicePrimaryCtxRelease, 11000)                            \
  X(cuDevicePrimaryCtxGetState, 7000)                                                              \
  X(cuCtxGetCurrent, 4000) X(cuCtxSetCurrent, 4000) X(cuCtxPushCurrent, 4000)                      \
  X(cuCtxPopCurrent, 4000) X(cuCtxGetId, 12000) X(cuCtxGetDevice, 2000) X(cuCtxSynchronize, 2000)  \
  X(cuCtxEnablePeerAccess, 4000) X(cuCtxDisablePeerAccess, 4000)                                   \
  X(cuMemGetInfo, 3020) X(cuMemAlloc, 3020) X(cuMemFree, 3020) X(cuMemHostAlloc, 2020)             \
  X(cuMemFreeHost, 2000) X(cuPointerGetAttributes, 7000)                                           \
  X(cuMemPoolCreate, 11020) X(cuMemPoolSetAttribute, 11020) X(cuMemPoolGetAttribute, 11020)        \
  X(cuMemPoolTrimTo, 11020) X(cuMemPoolSetAccess, 11020) X(cuMemPoolGetAccess, 11020)              \
  X(cuMemAllocFromPoolAsync, 11020) X(cuMemFreeAsync, 11020)                                       \
  X(cuMemcpyAsync, 4000) X(cuMemcpyHtoDAsync, 3020) X(cuMemcpyDtoHAsync, 3020)                     \
  X(cuMemcpyDtoDAsync, 3020) X(cuMemcpyPeerAsync, 4000)                                            \
  X(cuMemsetD8Async, 3020) X(cuMemsetD16Async, 3020) X(cuMemsetD32Async, 3020)                     \
  X(cuStreamCreateWithPriority, 5050) X(cuStreamDestroy, 4000) X(cuStreamGetPriority, 5050)        \
  X(cuStreamGetCtx, 9020) X(cuStreamSynchronize, 2000) X(cuStreamQuery, 2000)                      \
  X(cuStreamWaitEvent, 3020) X(cuStreamBeginCapture, 10010) X(cuStreamEndCapture, 10000)           \
  X(cuStreamGetCaptureInfo, 12030) X(cuThreadExchangeStreamCaptureMode, 10010)                     \
  X(cuEventCreate, 2000) X(cuEventDestroy, 4000) X(cuEventRecordWithFlags, 11010)                  \
  X(cuEventQuery, 2000) X(cuEventSynchronize, 2000) X(cuEventElapsedTime, 2000)                    \
  X(cuGraphInstantiateWithFlags, 11040) X(cuGraphDestroy, 10000) X(cuGraphExecDestroy, 10000)      \
  X(cuGraphLaunch, 10000) X(cuUserObjectCreate, 11030) X(cuGraphRetainUserObject, 11030)           \
  X(cuGraphCreate, 10000) X(cuGraphAddNode, 12030) X(cuGraphExecUpdate, 12000)                     \
  X(cuGraphGetNodes, 10000) X(cuGraphNodeGetType, 10000) X(cuGraphChildGraphNodeGetGraph, 10000)   \
  X(cuGraphConditionalHandleCreate, 12030) X(cuStreamUpdateCaptureDependencies, 12030)             \
  X(cuGraphMemcpyNodeGetParams, 10000) \
  X(cuGraphAddKernelNode, 12000) X(cuGraphKernelNodeSetParams, 12000)                              \
  X(cuModuleLoadDataEx, 2010) X(cuModuleUnload, 2000) X(cuModuleGetFunction, 2000)                 \
  X(cuFuncGetAttribute, 2020) X(cuFuncSetAttribute, 9000)                                          \
  X(cuModuleGetGlobal, 3020) X(cuLaunchKernelEx, 11060)                                            \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) X(cuOccupancyMaxPotentialBlockSize, 6050)   \
  X(cuOccupancyMaxActiveClusters, 11070) X(cuTensorMapEncodeTiled, 12000)                          \
  X(cuCtxGetLimit, 3010) X(cuCtxSetLimit, 3010)                                                    \
  X(cuArray3DCreate, 3020) X(cuArrayDestroy, 2000) X(cuMemcpy3DAsync, 3020)                        \
  X(cuTexObjectCreate, 5000) X(cuTexObjectDestroy, 5000)                                           \
  X(cuSurfObjectCreate, 5000) X(cuSurfObjectDestroy, 5000)                                         \
  X(cuLaunchKernel, 4000) X(cuLaunchHostFunc, 10000) X(cuStreamGetGreenCtx, 12040)
// clang-format on

struct Driver {
#define KJIT_MEMBER(name, version) PFN_##name##_v##version name;
  KJIT_DRIVER_FUNCTIONS(KJIT_MEMBER)
#undef KJIT_MEMBER

  std::string path;
  /// 13000 for CUDA 13.0.
  int version;
  int device_count;
};

/// Set while the driver is open and usable.
extern std::atomic<const Driver*> usable_driver;
const Driver& load_driver();

/// Null unless the driver is open and usable.
inline const Driver* open_driver() noexcept {
  return usable_driver.load(std::memory_order_acquire);
}

/// Opens and initialises the driver on first use. Throws DeviceError if that failed, and in a child
/// that was forked after it.
[[gnu::always_inline]] inline const Driver& driver() {
  const Driver* ready = open_driver();
  return ready != nullptr ? *ready : load_driver();
}

std::string version_text(int version);

/// Such as `CUDA_ERROR_INVALID_VALUE (invalid argument)`.
std::string describe(CUresult result);

/// Whether every later call in the context fails too.
bool loses_context(CUresult result);

[[noreturn]] void throw_driver_error(CUresult result, const char* call);

inline void check(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) throw_driver_error(result, call);
}

/// False for an allocation that found no memory; throws for any other failure.
inline bool got_memory(CUresult result, const char* call) {
  if (result != CUDA_ERROR_OUT_OF_MEMORY) check(result, call);
  return result == CUDA_SUCCESS;
}

/// Calls the driver, and throws if that fails.
#define KJIT_CUDA(name, ...) \
  ::kjit::detail::check(::kjit::detail::driver().name(__VA_ARGS__), #name)

inline CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

/// False for pageable memory of the host.
inline bool is_known_to_driver(const void* data) {
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* value = &type;
  KJIT_CUDA(cuPointerGetAttributes, 1, &name, &value, address(data));
  return type != 0;
}

}  // namespace kjit::detail
