#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "runtime/backend/backend.hpp"

// What the rest of the runtime knows of CUDA. All but `locate_memory` open the driver, and throw
// DeviceError.
namespace kjit::detail {

int cuda_device_count();

/// If set, it is told a GPU's capability (90 for 9.0) just before kjit makes that GPU's context.
extern std::atomic<void (*)(int capability) noexcept> before_new_context;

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
