#include "kjit/device.hpp"

#include <charconv>

#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/toolkit/compilers.hpp"
#include "runtime/stream/registry.hpp"
#include "support/text.hpp"

namespace kjit {

using detail::Reserve;
using detail::state_of;

namespace {

/// `rule` says when the driver refuses.
void set_reserve(detail::DeviceState& device, Reserve reserve, std::int64_t size, const char* what,
                 const char* rule) {
  detail::DeviceBackend& backend = device.backend();
  const auto bytes = static_cast<std::size_t>(size);
  const std::size_t before = backend.reserved(reserve);
  device.synchronize();
  if (bytes == before) return;
  if (!backend.try_reserve(reserve, bytes)) {
    fail<ArgumentError>("the {} of {} cannot go from {} to {} bytes: {}", what, device.id(), before,
                        bytes, rule);
  }
  // The driver silently takes its own limit in place of more.
  if (const std::size_t most = backend.reserved(reserve); most < bytes) {
    backend.try_reserve(reserve, before);
    fail<ArgumentError>("a {} of {} bytes is beyond the limit of {} on {}", what, bytes, most,
                        device.id());
  }
}

}  // namespace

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
std::size_t Device::free_memory() const {
  state_->tidy();
  return state_->backend().free_memory();
}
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

std::size_t Device::heap_size() const { return state_->backend().reserved(Reserve::heap); }
std::size_t Device::stack_size() const { return state_->backend().reserved(Reserve::stack); }
std::size_t Device::printf_buffer_size() const {
  return state_->backend().reserved(Reserve::printf_buffer);
}
void Device::set_heap_size(Count bytes) const {
  set_reserve(
      *state_, Reserve::heap, bytes, "heap",
      "it must fit in free memory, and be set before any kernel that calls malloc or free has run");
}
void Device::set_stack_size(Count bytes) const {
  set_reserve(*state_, Reserve::stack, bytes, "stack",
              "the limit is 512 KiB, and the stacks of all threads that can run at once must fit "
              "in free memory");
}
void Device::set_printf_buffer_size(Count bytes) const {
  set_reserve(*state_, Reserve::printf_buffer, bytes, "printf buffer",
              "it must fit in free memory, and be set before any kernel that calls printf has run");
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
    if (each->has_been_used() && each->backend().is_usable()) each->synchronize();
  }
}

DeviceScope::DeviceScope(Device device)
    : previous_(std::exchange(detail::chosen_device(), &state_of(device))) {}

DeviceScope::~DeviceScope() { detail::chosen_device() = previous_; }

}  // namespace kjit
