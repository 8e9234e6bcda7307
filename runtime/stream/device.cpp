#include "kjit/device.hpp"

#include <charconv>

#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/toolkit/compilers.hpp"
#include "runtime/stream/registry.hpp"
#include "support/text.hpp"

namespace kjit {

using detail::state_of;

Device Device::wrap(CUctx_st* context) {
  if (context == nullptr) fail<ArgumentError>("Device::wrap needs a CUDA context, got null");
  return detail::device_of_context(context).handle();
}

bool Device::is_cuda() const { return state_->is_cuda(); }
const std::string& Device::id() const { return state_->id(); }
const std::string& Device::name() const { return state_->properties().name; }
int Device::ordinal() const { return state_->properties().ordinal; }
ComputeCapability Device::compute_capability() const { return state_->properties().capability; }
int Device::multiprocessor_count() const { return state_->properties().multiprocessors; }
std::size_t Device::total_memory() const { return state_->properties().total_memory; }
std::size_t Device::free_memory() const { return state_->backend().free_memory(); }
Target Device::target() const {
  if (!is_cuda()) return Target("cpu");
  try {
    find_worker();
    find_toolkit();
  } catch (const CompileError&) {
    return Target("sm_" + std::to_string(state_->capability()));
  }
  return target_for_capability(state_->capability());
}
CUctx_st* Device::native_handle() const {
  return static_cast<CUctx_st*>(state_->backend().native_handle());
}
void Device::synchronize() const { state_->synchronize(); }

Device device(std::string_view id) {
  if (id == "cpu") return detail::cpu_device().handle();
  int ordinal = id == "cuda" ? 0 : -1;
  const char* end = id.data() + id.size();
  if (id.starts_with("cuda:") && std::from_chars(id.data() + 5, end, ordinal).ptr != end)
    ordinal = -1;
  if (ordinal < 0)
    fail<ArgumentError>("'{}' is not a device: write cpu, cuda or cuda:N", printable(id));
  return detail::cuda_device(ordinal).handle();
}

std::vector<Device> devices() {
  std::vector<Device> all = {detail::cpu_device().handle()};
  for (detail::DeviceState* gpu : detail::cuda_devices()) all.push_back(gpu->handle());
  return all;
}

Device current_device() { return detail::this_device().handle(); }

void set_device(Device device) { detail::chosen_device() = &state_of(device); }

void synchronize() {
  for (detail::DeviceState* each : detail::known_devices()) {
    if (!each->streams().empty() && each->backend().is_usable()) each->synchronize();
  }
}

DeviceScope::DeviceScope(Device device)
    : previous_(std::exchange(detail::chosen_device(), &state_of(device))) {}

DeviceScope::~DeviceScope() { detail::chosen_device() = previous_; }

}  // namespace kjit
