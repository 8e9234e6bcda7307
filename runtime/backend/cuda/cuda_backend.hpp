#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "kjit/error.hpp"
#include "runtime/backend/backend.hpp"

// What the rest of the runtime knows of CUDA. All but `locate_memory` open the driver, and throw
// DeviceError.
namespace kjit::detail {

/// There is no driver, or it sees no GPU. Any other failure to open it is a fault to report.
class NoGpuError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

int cuda_device_count();
/// 13000 for CUDA 13.0.
int cuda_driver_version();
/// 90 for 9.0.
int cuda_capability(int ordinal);

/// If set, it is told a GPU's capability (90 for 9.0) just before kjit makes that GPU's context.
extern std::atomic<void (*)(int capability) noexcept> before_new_context;

/// If set, it names the kernels that may be running in a context. It calls no driver.
extern std::atomic<std::set<std::string> (*)(void* context)> list_kernels_in_flight;

struct ContextIdentity {
  int ordinal;
  std::uint64_t id;
  bool is_primary;
};

ContextIdentity identify_context(void* context);

std::unique_ptr<DeviceBackend> make_cuda_backend(int ordinal);
std::unique_ptr<DeviceBackend> make_cuda_backend(void* context, const ContextIdentity& identity);

struct MemoryPlace {
  /// False if kjit has not opened the driver, which then has no say.
  bool is_known = false;
  bool is_pinned = false;
  bool is_managed = false;
  /// -1 for the host.
  int ordinal = -1;
};

MemoryPlace locate_memory(const void* data);

}  // namespace kjit::detail
