#include "runtime/stream/registry.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <map>

#include "compiler/client/toolkit/compilers.hpp"
#include "runtime/backend/cpu/cpu_backend.hpp"
#include "runtime/backend/cuda/cuda_backend.hpp"
#include "runtime/stream/stream_state.hpp"
#include "support/log.hpp"
#include "support/mutex.hpp"
#include "support/settings.hpp"

namespace kjit::detail {
namespace {

struct Registry {
  Mutex mutex;
  std::map<int, DeviceState*> by_ordinal;
  std::map<std::uint64_t, DeviceState*> by_context_id;
  /// Those from before a reset, which old handles may still point to.
  std::vector<DeviceState*> retired;
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

/// A plain pointer, because statics still use it after the main thread's locals have gone.
[[gnu::tls_model("initial-exec")]] thread_local std::list<Stream>* chosen_streams = nullptr;

struct ChosenStreamsOwner {
  ChosenStreamsOwner() = default;
  ChosenStreamsOwner(const ChosenStreamsOwner&) = delete;
  ChosenStreamsOwner& operator=(const ChosenStreamsOwner&) = delete;
  ~ChosenStreamsOwner() { delete std::exchange(chosen_streams, nullptr); }
};

DeviceState& default_device() {
  const std::string name = settings::device.get();
  if (name.empty()) {
    const std::vector<DeviceState*> gpus = cuda_devices();
    return gpus.empty() ? cpu_device() : *gpus.front();
  }
  try {
    return state_of(device(name));
  } catch (const ArgumentError& error) {
    fail<ArgumentError>("{}: {}", settings::device.variable, error.what());
  }
}

}  // namespace

DeviceState& cpu_device() {
  static auto* const cpu = new DeviceState(make_cpu_backend());
  return *cpu;
}

int discover_gpus() {
  static std::atomic<bool> is_done = false;
  const int count = cuda_device_count();
  if (is_done || count == 0) return count;
  int oldest = cuda_capability(0);
  for (int ordinal = 1; ordinal < count; ++ordinal)
    oldest = std::min(oldest, cuda_capability(ordinal));
  suit_toolkit_to({cuda_driver_version(), oldest});
  is_done = true;
  return count;
}

DeviceState& cuda_device(int ordinal) {
  const int count = discover_gpus();
  if (ordinal >= count)
    fail<DeviceError>("there is no cuda:{}; the driver sees {} GPU{}", ordinal, count,
                      count == 1 ? "" : "s");
  const std::lock_guard lock(registry().mutex);
  auto& known = registry().by_ordinal;
  if (known.contains(ordinal) && known[ordinal]->backend().is_gone())
    registry().retired.push_back(known.extract(ordinal).mapped());
  if (!known.contains(ordinal)) known.emplace(ordinal, new DeviceState(make_cuda_backend(ordinal)));
  return *known[ordinal];
}

std::vector<DeviceState*> cuda_devices() {
  std::vector<DeviceState*> gpus;
  int count = 0;
  try {
    count = discover_gpus();
  } catch (const NoGpuError& error) {
    log(LogLevel::info, "no GPU: {}", error.what());
  } catch (const DeviceError& error) {
    warn_once("the driver", fmt::format("only the CPU can be used: {}", error.what()));
  }
  gpus.reserve(static_cast<std::size_t>(count));
  for (int ordinal = 0; ordinal < count; ++ordinal) gpus.push_back(&cuda_device(ordinal));
  return gpus;
}

DeviceState& device_of_context(void* context) {
  discover_gpus();
  const ContextIdentity identity = identify_context(context);
  if (identity.is_primary) return cuda_device(identity.ordinal);
  const std::lock_guard lock(registry().mutex);
  auto& known = registry().by_context_id;
  if (!known.contains(identity.id))
    known.emplace(identity.id, new DeviceState(make_cuda_backend(context, identity)));
  return *known[identity.id];
}

std::vector<DeviceState*> known_devices() {
  std::vector<DeviceState*> all = {&cpu_device()};
  const std::lock_guard lock(registry().mutex);
  for (const auto& [ordinal, device] : registry().by_ordinal) all.push_back(device);
  for (const auto& [id, device] : registry().by_context_id) all.push_back(device);
  return all;
}

DeviceState*& chosen_device() {
  [[gnu::tls_model("initial-exec")]] thread_local DeviceState* chosen = nullptr;
  return chosen;
}

[[gnu::hot]] DeviceState& this_device() {
  DeviceState* device = chosen_device();
  if (device == nullptr) {
    static DeviceState& fallback = default_device();
    device = &fallback;
  }
  if (device->properties().is_primary && device->backend().is_gone()) [[unlikely]]
    return cuda_device(device->properties().ordinal);
  return *device;
}

[[gnu::hot]] const Stream& this_stream(DeviceState& device) {
  if (const std::list<Stream>* streams = chosen_streams) {
    for (const Stream& stream : *streams) {
      if (&Access::pointer(stream)->device() == &device) return stream;
    }
  }
  return device.default_stream();
}

void choose_stream(const Stream& stream) {
  const Device device = stream.device();
  if (chosen_streams == nullptr) {
    thread_local const ChosenStreamsOwner owner;
    chosen_streams = new std::list<Stream>;
  }
  const auto slot = std::ranges::find(*chosen_streams, device, &Stream::device);
  if (slot == chosen_streams->end()) {
    chosen_streams->push_back(stream);
  } else {
    *slot = stream;
  }
}

}  // namespace kjit::detail
