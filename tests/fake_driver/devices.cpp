// Entry points, devices and contexts.

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <sstream>

#include "tests/fake_driver/model.hpp"
// After the model, which exports cuda.h's declarations.
#include "runtime/backend/cuda/driver.hpp"

namespace fake {
namespace {

struct Contexts {
  std::deque<CUctx_st> all;
  std::array<CUcontext, device_count> primary{};

  CUcontext add(int device) { return &all.emplace_back(CUctx_st{device, all.size() + 1}); }
};

thread_local std::array<CUcontext, 16> stack{};
thread_local std::size_t top = 0;
thread_local const char* running = "";

CUcontext live(CUcontext context) {
  require(context != nullptr && context->alive, "there is no live context",
          CUDA_ERROR_INVALID_CONTEXT);
  return context;
}

int attribute(CUdevice_attribute name, CUdevice device) {
  switch (name) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return capability_of(device) / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return capability_of(device) % 10;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
      return device == 2 ? 0 : 1;
    default:
      return 1024;
  }
}

bool are_peers(CUdevice a, CUdevice b) { return a + b == 1; }

}  // namespace

CUresult entry(const char* name, const std::function<void()>& body) {
  const std::lock_guard lock(lasting<std::recursive_mutex>());
  Control& control = *fake_control();
  if (!control.failing_call.empty() && std::string_view(name).starts_with(control.failing_call)) {
    control.failing_call.clear();
    return static_cast<CUresult>(control.injected_error);
  }
  const char* outer = std::exchange(running, name);
  CUresult result = CUDA_SUCCESS;
  try {
    require(outer[0] == 0, "called from a callback");
    body();
  } catch (const Refusal& refusal) {
    result = refusal.result;
  }
  running = outer;
  return result;
}

void require(bool rule, const char* text, CUresult result) {
  if (rule) return;
  fake_control()->violations.push_back(std::string(running) + ": " + text);
  throw Refusal{result};
}

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

int driver_version() {
  const char* chosen = std::getenv("FAKE_DRIVER_VERSION");
  return chosen != nullptr ? std::atoi(chosen) : 13000;
}

int capability_of(CUdevice device) {
  const char* chosen = std::getenv("FAKE_DRIVER_CAPABILITIES");
  std::istringstream list(chosen != nullptr ? chosen : "90 90 80");
  int capability = 0;
  for (int i = 0, next = 0; i <= device && list >> next; ++i) capability = next;
  return capability;
}

CUcontext current_context() { return live(stack.at(top)); }

}  // namespace fake

using namespace fake;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

Control* fake_control() { return &lasting<Control>(); }

CUresult cuDriverGetVersion(int* version) {
  if (is_set("FAKE_DRIVER_STUB")) return CUDA_ERROR_STUB_LIBRARY;
  *version = driver_version();
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* symbol, void** function, int, cuuint64_t,
                          CUdriverProcAddressQueryResult*) {
  // Textures and the like need no second GPU, and so have no imitation.
  static const auto missing = +[] { return CUDA_ERROR_NOT_SUPPORTED; };
  Dl_info self{};
  ::dladdr(reinterpret_cast<void*>(&fake_control), &self);
  void* library = ::dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  *function = nullptr;
#define VERSIONED(name) #name
#define FIND(name, version) \
  if (std::string_view(symbol) == #name) *function = ::dlsym(library, VERSIONED(name));
  KJIT_DRIVER_FUNCTIONS(FIND)
  if (*function == nullptr) *function = reinterpret_cast<void*>(missing);
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) {
  if (is_set("FAKE_DRIVER_MISMATCH")) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
  return is_set("FAKE_DRIVER_NO_DEVICE") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** text) {
  thread_local std::array<char, 32> name;
  std::snprintf(name.data(), name.size(), "FAKE_ERROR_%d", error);
  *text = name.data();
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) { return cuGetErrorName(error, text); }

CUresult cuDeviceGetCount(int* count) { ENTRY(*count = device_count); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  ENTRY(require(ordinal < device_count, "no such device"); *device = ordinal);
}
CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  ENTRY(std::snprintf(name, static_cast<std::size_t>(size), "Fake GPU"));
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute name, CUdevice device) {
  ENTRY(*value = attribute(name, device));
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { ENTRY(*bytes = device_memory); }
CUresult cuDeviceCanAccessPeer(int* can, CUdevice device, CUdevice peer) {
  ENTRY(*can = are_peers(device, peer) ? 1 : 0);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return entry(__func__, [&] {
    CUcontext& primary = lasting<Contexts>().primary.at(static_cast<std::size_t>(device));
    if (primary == nullptr) primary = lasting<Contexts>().add(device);
    *context = primary;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned*, int* active) {
  ENTRY(*active =
            lasting<Contexts>().primary.at(static_cast<std::size_t>(device)) != nullptr ? 1 : 0);
}

[[gnu::visibility("default")]] CUresult cuCtxCreate_v2(CUcontext* context, unsigned,
                                                       CUdevice device) {
  ENTRY(stack.at(++top) = *context = lasting<Contexts>().add(device));
}

CUresult cuCtxDestroy(CUcontext context) { ENTRY(live(context)->alive = false); }
CUresult cuCtxGetCurrent(CUcontext* context) { ENTRY(*context = stack.at(top)); }
CUresult cuCtxSetCurrent(CUcontext context) { ENTRY(stack.at(top) = context); }
CUresult cuCtxPushCurrent(CUcontext context) { ENTRY(live(context); stack.at(++top) = context); }
CUresult cuCtxPopCurrent(CUcontext* context) {
  ENTRY(require(top > 0, "nothing was pushed"); *context = stack.at(top--));
}
CUresult cuCtxGetDevice(CUdevice* device) { ENTRY(*device = current_context()->device); }
CUresult cuCtxSynchronize() { ENTRY(run_streams_of(current_context())); }

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  if (context == nullptr) context = stack.at(top);
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  *id = context->id;
  return context->alive ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned) {
  return entry(__func__, [&] {
    require(are_peers(current_context()->device, live(peer)->device), "they are not peers");
    if (!current_context()->peers.insert(peer).second)
      throw Refusal{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED};
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  ENTRY(if (current_context()->peers.erase(peer) ==
            0) throw Refusal{CUDA_ERROR_PEER_ACCESS_NOT_ENABLED});
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
