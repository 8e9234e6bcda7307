#include "kjit/launch.hpp"
#include "runtime/module/live_module.hpp"

namespace kjit {
namespace {

using detail::KernelState;

detail::LiveKernel& state_of(const Kernel& kernel) {
  return detail::Access::state(kernel, "Kernel");
}

/// Loads the kernel on the device, and asks its function.
template <class Question>
auto ask(const Kernel& kernel, Device device, const Question& question) {
  return state_of(kernel).with(
      [&](KernelState& state) { return question(state.function(detail::state_of(device))); });
}

}  // namespace

const std::string& Kernel::name() const { return state_of(*this).name(); }

std::vector<Parameter> Kernel::parameters() const {
  return state_of(*this).with([](const KernelState& kernel) {
    const detail::ModuleState& module = kernel.module();
    return module.program().interface(kernel.name(), module.likely_target()).signature.parameters;
  });
}

Kernel Kernel::deduce(std::span<const Argument> arguments) const {
  detail::Leaves references = detail::references_to(arguments);
  const std::string instance = state_of(*this).with(
      [&](KernelState& kernel) { return kernel.select(references.items()).name(); });
  return Kernel(detail::LiveKernel::make(state_->module(), instance));
}

KernelAttributes Kernel::attributes(Device device) const {
  return ask(*this, device, std::mem_fn(&detail::Function::attributes));
}

int Kernel::occupancy(Count threads_per_block, Count dynamic_shared_bytes, Device device) const {
  return ask(*this, device, [&](detail::Function& function) {
    return function.occupancy(threads_per_block, dynamic_shared_bytes, name());
  });
}

int Kernel::cluster_occupancy(const Grid& grid, Device device) const {
  return ask(*this, device,
             [&](detail::Function& function) { return function.cluster_occupancy(grid, name()); });
}

int Kernel::suggested_block_size(Count dynamic_shared_bytes, Device device) const {
  return ask(*this, device, [&](detail::Function& function) {
    return function.suggested_block_size(dynamic_shared_bytes, name());
  });
}

void Kernel::set_shared_carveout(std::optional<int> percent, Device device) const {
  if (percent && (*percent < 0 || *percent > 100))
    fail<ArgumentError>("{}: a carve-out is from 0 to 100 percent, got {}", name(), *percent);
  state_of(*this).with(
      [&](KernelState& kernel) { kernel.set_shared_carveout(detail::state_of(device), percent); });
}

CUfunc_st* Kernel::native_handle(Device device) const {
  state_of(*this);
  if (device.is_cpu()) return nullptr;
  return static_cast<CUfunc_st*>(ask(*this, device, std::mem_fn(&detail::Function::native_handle)));
}

[[gnu::hot]] void Kernel::run(const Stream* stream, const Extent* extent, const Grid* grid,
                              std::span<const detail::ArgumentRef> arguments) const {
  state_of(*this).with([&](KernelState& kernel) {
    kernel.select(arguments).launch({stream, extent, grid, arguments});
  });
}

void Kernel::run_with(const Stream* stream, const Extent* extent, const Grid* grid,
                      std::span<const Argument> arguments) const {
  run(stream, extent, grid, detail::references_to(arguments).items());
}

}  // namespace kjit
