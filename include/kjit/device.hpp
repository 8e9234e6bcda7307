#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "kjit/export.hpp"
#include "kjit/fwd.hpp"
#include "kjit/shape.hpp"
#include "kjit/target.hpp"

struct CUctx_st;

namespace kjit {

/// A GPU's architecture version, such as 9.0.
struct ComputeCapability {
  /// The number before the dot.
  int major = 0;
  /// The number after the dot.
  int minor = 0;

  /// Compares both numbers.
  friend bool operator==(const ComputeCapability&, const ComputeCapability&) = default;
};

/// The CPU, or one CUDA context. A small handle that stays valid for the life of the process.
///
/// Any call that uses a GPU, here or elsewhere, throws DeviceError if the driver reports a failure.
class KJIT_API Device {
 public:
  /// A device for a context that the program created. A primary context gives its GPU's usual
  /// Device. kjit never destroys the context; once the program has, using the Device throws
  /// DeviceError. Throws ArgumentError for null.
  static Device wrap(CUctx_st* context);

  /// Whether this is a GPU.
  bool is_cuda() const;
  /// Whether this is the CPU.
  bool is_cpu() const { return !is_cuda(); }
  /// `cpu` or `cuda:0`, as `kjit::device` takes it. A wrapped context's id says so.
  const std::string& id() const;
  /// The product's name.
  const std::string& name() const;
  /// CUDA's device number; -1 for the CPU.
  int ordinal() const;
  /// The GPU's architecture version; 0.0 for the CPU.
  ComputeCapability compute_capability() const;
  /// The GPU's multiprocessors; for the CPU, the cores that kernels run on.
  int multiprocessor_count() const;
  /// The device's memory, in bytes.
  std::size_t total_memory() const;
  /// The bytes that are free now. What a pool has reserved is not free.
  std::size_t free_memory() const;
  /// What kjit compiles for here; with no compiler, the GPU's own `sm_` target. Throws CompileError
  /// if a GPU is older than NVRTC allows.
  Target target() const;

  /// The bytes of the heap that `malloc` and `new` use in kernels. This and the next five throw
  /// UnsupportedError on the CPU.
  std::size_t heap_size() const;
  /// The bytes of each thread's stack.
  std::size_t stack_size() const;
  /// The bytes of the buffer that holds what kernels print until the next wait.
  std::size_t printf_buffer_size() const;
  /// Sets the heap's size, which the driver may round up. It first waits and throws as
  /// `synchronize` does. Throws ArgumentError for more than the GPU gives, or once a kernel that
  /// uses the heap has run.
  void set_heap_size(Count bytes) const;
  /// The same for the stack, which may be set at any time.
  void set_stack_size(Count bytes) const;
  /// The same for the `printf` buffer, which is fixed once a kernel that prints has run.
  void set_printf_buffer_size(Count bytes) const;

  /// The CUcontext, which for `cuda:N` is the primary one that the CUDA runtime API uses too.
  /// Null for the CPU.
  CUctx_st* native_handle() const;

  /// Waits for all work on the device, including work that kjit did not queue. Throws any error
  /// that queued work has reported, and UnsupportedError during a capture on the device.
  void synchronize() const;

  /// Whether both are the CPU, or the same context.
  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend detail::Access;
  explicit Device(detail::DeviceState* state) : state_(state) {}

  detail::DeviceState* state_;
};

/// The device named `cpu`, `cuda` or `cuda:N`. Throws ArgumentError for another name, and
/// DeviceError, with the reason, if that GPU is not there.
KJIT_API Device device(std::string_view id);

/// The CPU, then each GPU. Having no driver is no error.
KJIT_API std::vector<Device> devices();

/// This thread's device: the one last chosen, else KJIT_DEVICE, else `cuda:0`, else the CPU. Throws
/// as `device` does if KJIT_DEVICE is wrong.
KJIT_API Device current_device();
/// Makes a device current on this thread. It is independent of `cudaSetDevice`.
KJIT_API void set_device(Device device);

/// Waits for every device that has been used. Throws as Device::synchronize does.
KJIT_API void synchronize();

/// Makes a device current on this thread until the scope ends.
class KJIT_API DeviceScope {
 public:
  /// Makes `device` current.
  explicit DeviceScope(Device device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  detail::DeviceState* previous_;
};

}  // namespace kjit
