#include "runtime/stream/kernels_in_flight.hpp"

#include <map>
#include <set>

#include "runtime/backend/cuda/cuda_backend.hpp"
#include "runtime/stream/device_state.hpp"
#include "runtime/stream/release.hpp"
#include "support/process_local.hpp"

namespace kjit::detail {
namespace {

struct TrackedKernels {
  struct Label {
    void* context;
    std::string name;
  };

  Mutex mutex;
  std::map<Resource*, Label> all;
};

std::set<std::string> kernels_running_in(void* context) {
  std::set<std::string> names;
  TrackedKernels& tracked = ProcessLocal<TrackedKernels>::get();
  const std::lock_guard lock(tracked.mutex);
  for (const auto& [kernel, label] : tracked.all) {
    if (label.context == context && kernel->may_be_in_use()) names.insert(label.name);
  }
  return names;
}

struct TrackedKernel : Resource {
  TrackedKernel(DeviceState& device, std::string name, std::shared_ptr<const void> loaded)
      : code(std::move(loaded)) {
    if (!device.is_cuda()) return;
    list_kernels_in_flight = kernels_running_in;
    TrackedKernels::Label label{device.backend().native_handle(), std::move(name)};
    TrackedKernels& tracked = ProcessLocal<TrackedKernels>::get();
    const std::lock_guard lock(tracked.mutex);
    tracked.all.emplace(this, std::move(label));
  }
  ~TrackedKernel() override {
    TrackedKernels& tracked = ProcessLocal<TrackedKernels>::get();
    const std::lock_guard lock(tracked.mutex);
    tracked.all.erase(this);
  }

  std::shared_ptr<const void> code;
};

}  // namespace

std::shared_ptr<Resource> track_kernel(DeviceState& device, std::string name,
                                       std::shared_ptr<const void> code) {
  // It outlives its handles, so that the kernel of a module that was dropped is named too.
  return {new TrackedKernel(device, std::move(name), std::move(code)), [](Resource* kernel) {
            release_after(*kernel, Disturbs::nothing, [kernel] { delete kernel; });
          }};
}

}  // namespace kjit::detail
