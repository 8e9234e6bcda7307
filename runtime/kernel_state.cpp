#include "runtime/kernel_state.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/module_state.hpp"
#include "runtime/registry.hpp"

namespace kjit::detail {
namespace {

/// Room for the packed arguments, on the stack unless a struct is very large.
class Buffer {
 public:
  explicit Buffer(std::size_t size) {
    if (size > sizeof near_) far_.resize((size + sizeof(Block) - 1) / sizeof(Block));
  }

  std::byte* data() { return (far_.empty() ? near_.front() : far_.front()).bytes.data(); }

 private:
  struct alignas(DType::max_alignment) Block {
    std::array<std::byte, DType::max_alignment> bytes;
  };

  std::array<Block, 16> near_;
  std::vector<Block> far_;
};

bool is_empty(const Grid& grid) {
  return grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0;
}

}  // namespace

KernelState::OnDevice& KernelState::on(DeviceState& device) {
  for (OnDevice* each = first_.load(std::memory_order_acquire); each != nullptr;
       each = each->next) {
    if (each->device == &device) return *each;
  }
  return add(device);
}

KernelState::OnDevice& KernelState::add(DeviceState& device) {
  Program& program = module_->program();
  std::list<OnDevice> made(1);
  OnDevice& here = made.front();
  here.device = &device;
  here.is_dialect = program.is_dialect();
  here.signature = program.signature(name_, module_->target_for(device));
  here.variants = program.variants(here.signature);
  for (const Variant variant : here.variants) {
    const EntryPoint outline{
        .signature = here.signature, .abi = here.is_dialect ? abi::version : 0, .variant = variant};
    here.entries.at(static_cast<std::size_t>(variant)).plan = {&here.signature, variant,
                                                               layout_parameters(outline)};
  }

  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find(devices_, &device, &OnDevice::device);
      found != devices_.end())
    return *found;
  here.next = first_;
  devices_.splice(devices_.end(), made);
  first_ = &here;
  return here;
}

void KernelState::make_ready(OnDevice& here, Entry& entry) {
  const std::lock_guard lock(mutex_);
  if (entry.is_ready) return;
  const Code code =
      module_->program().code(name_, entry.plan.variant, module_->target_for(*here.device));
  entry.code = &module_->load(*here.device, code.artifact);
  entry.function = entry.code->library().function(*code.entry);
  entry.launch_rank = code.entry->launch_rank;
  entry.is_ready = true;
}

void KernelState::load(DeviceState& device) {
  OnDevice& here = on(device);
  for (const Variant variant : here.variants)
    make_ready(here, here.entries.at(static_cast<std::size_t>(variant)));
}

std::int64_t KernelState::write_context(const Extent& extent, const OnDevice& here,
                                        const Entry& entry, std::byte* buffer) const {
  if (entry.launch_rank != 0 && entry.launch_rank != extent.rank()) {
    fail<ArgumentError>("{}: it uses tid<{}>(), and so needs an extent of {} dimensions, got {}",
                        name_, entry.launch_rank, entry.launch_rank, extent.to_string());
  }
  abi::LaunchContext context{.count = element_count(extent, 1), .extent = {1, 1, 1, 1}};
  std::ranges::copy(extent, context.extent);
  constexpr std::int64_t most_on_a_gpu = std::int64_t{0x7fffffff} * dialect_block_size;
  if (context.count > most_on_a_gpu && here.device->is_cuda()) {
    fail<ArgumentError>(
        "{}: the extent {} is more than the {} threads that one launch on a GPU can have", name_,
        extent.to_string(), most_on_a_gpu);
  }
  std::memcpy(buffer, &context, sizeof context);
  return context.count;
}

void KernelState::launch(const LaunchRequest& request) {
  DeviceState* device = request.stream != nullptr ? &state_of(*request.stream).device()
                                                  : device_of(request.arguments);
  OnDevice& here = on(device != nullptr ? *device : this_device());
  if (here.is_dialect ? request.grid != nullptr : request.extent != nullptr) {
    fail<ArgumentError>("{}: {}", name_,
                        here.is_dialect ? "a dialect kernel is launched with an extent, not a Grid"
                                        : "plain CUDA is launched with a kjit::Grid{.blocks = ..., "
                                          ".threads = ...}, not an extent");
  }

  const Variant variant =
      here.variants.size() > 1 ? best_variant(request.arguments) : Variant::general;
  Entry& entry = here.entries[static_cast<std::size_t>(variant)];
  const ParameterLayout& layout = entry.plan.layout;
  Buffer buffer(layout.size);
  Needs needs;
  pack(entry.plan, request.arguments, *here.device, buffer.data(), needs);
  if (!entry.is_ready.load(std::memory_order_acquire)) make_ready(here, entry);

  if (request.grid != nullptr) {
    if (is_empty(*request.grid)) return;
    entry.function->prepare(*request.grid, name_);
  } else if (request.extent == nullptr ||
             write_context(*request.extent, here, entry, buffer.data()) == 0) {
    return;
  }
  needs.push_back({entry.code, false});
  const Launch launch{
      entry.function.get(), request.grid, {buffer.data(), layout.size}, layout.offsets};
  state_of(request.stream != nullptr ? *request.stream : this_stream(*here.device))
      .submit(needs.items(), [&](Queue& queue, Capture*) { queue.launch(launch); });
}

}  // namespace kjit::detail
