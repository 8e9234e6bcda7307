#include "runtime/module/kernel_state.hpp"

#include <algorithm>

#include "runtime/module/module_state.hpp"
#include "runtime/stream/kernels_in_flight.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

/// A kernel with many registers can fill a multiprocessor better in smaller blocks.
unsigned best_block_size(Function& function, const std::string& name) {
  unsigned best = 0;
  unsigned most_threads = 0;
  for (unsigned size = dialect_block_size; size >= 64; size /= 2) {
    const unsigned threads = size * static_cast<unsigned>(function.occupancy(size, 0, name));
    if (best != 0 && threads <= most_threads) continue;
    best = size;
    most_threads = threads;
  }
  return best;
}

/// Also opts the function in to all the shared memory that its tables may take.
SweepRoom room_for(Function& function, const DeviceState& device, unsigned threads,
                   std::int64_t dynamic_bytes, const std::string& name) {
  constexpr std::int64_t reserved_bytes = 1024;  // By the driver, in each block.
  const KernelAttributes attributes = function.attributes();
  function.occupancy(threads, attributes.dynamic_shared_capacity, name);
  return {
      .multiprocessors = std::max(device.properties().multiprocessors, 1),
      .blocks_per_multiprocessor = std::max(function.occupancy(threads, dynamic_bytes, name), 1),
      .block_bytes = reserved_bytes + attributes.static_shared_bytes + dynamic_bytes,
      .table_bytes = attributes.dynamic_shared_capacity - dynamic_bytes};
}

}  // namespace

KernelState::KernelState(ModuleState& module, std::string name, const KernelTemplate* open_template)
    : module_(&module), name_(std::move(name)) {
  if (open_template != nullptr)
    instances_ = std::make_unique<Instances>(module, *open_template, name_);
}

KernelState::OnDevice& KernelState::add(DeviceState& device) {
  Program& program = module_->program();
  std::list<OnDevice> made(1);
  OnDevice& here = made.front();
  here.device = &device;
  here.takes_extent = program.traits().is_launched_by_extent;
  static_cast<KernelInterface&>(here) = program.interface(name_, module_->target_for(device));
  const Convention& convention = convention_of(here.convention);
  for (const Variant variant : here.variants)
    here.entry(variant).plan = plan_packing(here.signature, convention, variant);
  if (here.variants.size() > 1 && has_narrow_views(here.signature))
    here.entry(Variant::large).plan = plan_packing(here.signature, convention, Variant::large);

  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(devices_, &device, &OnDevice::device);
      found != devices_.end())
    return *found;
  here.next = first_;
  devices_.splice(devices_.end(), made);
  first_ = &here;
  return here;
}

void KernelState::load_entry(OnDevice& here, Entry& entry) {
  DeviceState& device = *here.device;
  auto [code, loaded] = module_->load(device, [&](const Target& target) {
    return module_->program().code(name_, entry.plan.variant, target, entry.constants);
  });
  // The arguments were packed before the code was at hand, so that bad ones cost no compile.
  if (code.entry->abi != entry.plan.convention->version ||
      code.entry->signature.parameters != here.signature.parameters)
    fail<LoadError>("{}: the variants of {} disagree about how it is called",
                    module_->program().name(), name_);
  if (!code.artifact->variables.empty()) entry.code_with_variables = loaded;
  const Code runnable = device.is_cuda() ? code : module_->program().translated(code);
  entry.is_gpu_code = device.is_cuda() || runnable.artifact != code.artifact;
  if (runnable.artifact != code.artifact) {
    entry.code_with_variables = loaded;
    code = runnable;
    loaded = module_->load(device, [&](const Target&) { return code; }).code;
  }
  entry.function = loaded->library().function(*code.entry);
  entry.tracked = track_kernel(device, name_, loaded->shared_from_this());
  if (const ModuleState::Remark& remark = module_->remark()) {
    std::vector<std::string> words = {here.takes_extent ? name_of(entry.plan.variant) : "",
                                      entry.constants.empty() ? "" : "specialised", *remark};
    std::erase(words, "");
    entry.label = std::make_shared<WorkLabel>(
        WorkLabel{name_, module_->program().name(), join(words), code.artifact->compile_seconds});
  }
  if (here.shared_carveout) entry.function->set_shared_carveout(here.shared_carveout);
  entry.traits = code.entry->traits;
  if (here.takes_extent && entry.is_gpu_code) {
    entry.threads = entry.traits.block.empty()
                        ? best_block_size(*entry.function, name_)
                        : static_cast<unsigned>(entry.traits.block_threads());
    // A block leaves only once all its warps have, and these threads are long.
    if (entry.traits.widening.rows > 1) entry.threads = std::min(entry.threads, 128U);
    // This opts in to the shared memory, or says that the device has too little.
    if (entry.traits.shared_bytes != 0)
      entry.function->occupancy(entry.threads, entry.traits.shared_bytes, name_);
    if (entry.plan.variant == Variant::reducing)
      entry.room =
          room_for(*entry.function, device, entry.threads, entry.traits.shared_bytes, name_);
  }
  const bool checks_barriers = !device.is_cuda() && !entry.traits.block.empty();
  entry.is_scheduled = entry.function->is_scheduled();
  entry.can_fail = entry.traits.can_fail || checks_barriers || entry.is_scheduled;
  if (entry.traits.uses_variables) entry.variables = module_->variables(device).get();
  entry.is_ready = true;
}

void KernelState::make_ready(OnDevice& here, Entry& entry) {
  const std::lock_guard lock(mutex_);
  if (entry.is_ready) return;
  load_entry(here, entry);
  const PackingPlan& plan = entry.plan;
  const bool takes_dense =
      plan.variant == Variant::contiguous || plan.variant == Variant::reducing ||
      std::ranges::count(plan.leaves, Parameter::Kind::view, &Parameter::kind) == 0;
  if (takes_dense && plan.leaves == here.signature.parameters && entry.variables == nullptr &&
      plan.steps.size() <= most_plain_arguments && plan.layout.size + 8 <= most_plain_bytes)
    here.plain = &entry;
}

Function& KernelState::function(DeviceState& device) {
  OnDevice& here = on(device);
  Entry& entry = here.entry(here.variants.size() > 1 ? Variant::contiguous : Variant::general);
  make_ready(here, entry);
  return *entry.function;
}

bool KernelState::has_variables_in_code(DeviceState& device) {
  function(device);
  return on(device).entry(Variant::general).code_with_variables != nullptr;
}

void KernelState::set_shared_carveout(DeviceState& device, std::optional<int> percent) {
  function(device);
  OnDevice& here = on(device);
  const std::lock_guard lock(mutex_);
  for (Entry& entry : here.entries) {
    if (entry.function) entry.function->set_shared_carveout(percent);
  }
  for (Entry& entry : here.special) entry.function->set_shared_carveout(percent);
  here.shared_carveout = percent;
}

std::vector<DeviceState*> KernelState::devices() {
  std::vector<DeviceState*> all;
  for (const OnDevice* each = first_; each != nullptr; each = each->next) {
    if (each->device->backend().is_usable()) all.push_back(each->device);
  }
  return all;
}

void KernelState::load_like(KernelState& old, DeviceState& device) {
  OnDevice& here = on(device);
  const OnDevice& before = old.on(device);
  std::unique_lock lock(old.mutex_);
  here.shared_carveout = before.shared_carveout;
  lock.unlock();
  for (std::size_t i = 0; i < variant_count; ++i) {
    if (before.entries[i].is_ready && here.entries[i].plan.signature != nullptr)
      make_ready(here, here.entries[i]);
  }
}

void KernelState::load(DeviceState& device) {
  OnDevice& here = on(device);
  for (const Variant variant : here.variants) make_ready(here, here.entry(variant));
}

}  // namespace kjit::detail
