#include "kjit/launch.hpp"
#include "runtime/module/module_state.hpp"

namespace kjit {
namespace {

detail::KernelState& state_of(const Kernel& kernel) {
  return detail::Access::state(kernel, "Kernel");
}

}  // namespace

const std::string& Kernel::name() const { return state_of(*this).name(); }

std::vector<Parameter> Kernel::parameters() const {
  const detail::ModuleState& module = state_of(*this).module();
  return module.program().interface(name(), module.likely_target()).signature.parameters;
}

Kernel Kernel::deduce(std::span<const Argument> arguments) const {
  detail::Leaves references;
  for (const Argument& argument : arguments) references.push_back(argument.reference());
  return Kernel({state_, &state_of(*this).select(references.items())});
}

KernelAttributes Kernel::attributes(Device device) const {
  return state_of(*this).function(detail::state_of(device)).attributes();
}

int Kernel::occupancy(Count threads_per_block, Count dynamic_shared_bytes, Device device) const {
  return state_of(*this)
      .function(detail::state_of(device))
      .occupancy(threads_per_block, dynamic_shared_bytes, name());
}

int Kernel::cluster_occupancy(const Grid& grid, Device device) const {
  return state_of(*this).function(detail::state_of(device)).cluster_occupancy(grid, name());
}

int Kernel::suggested_block_size(Count dynamic_shared_bytes, Device device) const {
  return state_of(*this)
      .function(detail::state_of(device))
      .suggested_block_size(dynamic_shared_bytes, name());
}

void Kernel::set_shared_carveout(std::optional<int> percent, Device device) const {
  if (percent && (*percent < 0 || *percent > 100))
    fail<ArgumentError>("{}: a carve-out is from 0 to 100 percent, got {}", name(), *percent);
  state_of(*this).set_shared_carveout(detail::state_of(device), percent);
}

CUfunc_st* Kernel::native_handle(Device device) const {
  detail::KernelState& kernel = state_of(*this);
  if (device.is_cpu()) return nullptr;
  return static_cast<CUfunc_st*>(kernel.function(detail::state_of(device)).native_handle());
}

[[gnu::hot]] void Kernel::run(const Stream* stream, const Extent* extent, const Grid* grid,
                              std::span<const detail::ArgumentRef> arguments) const {
  state_of(*this).select(arguments).launch({stream, extent, grid, arguments});
}

void Kernel::run_with(const Stream* stream, const Extent* extent, const Grid* grid,
                      std::span<const Argument> arguments) const {
  SmallList<detail::ArgumentRef, 64> references;
  for (const Argument& argument : arguments) references.push_back(argument.reference());
  run(stream, extent, grid, references.items());
}

}  // namespace kjit
