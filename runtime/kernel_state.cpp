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
  static constexpr std::size_t near_bytes = 4096;

  explicit Buffer(std::size_t size) {
    if (size > sizeof near_) far_.resize((size + sizeof(Block) - 1) / sizeof(Block));
  }

  std::byte* data() { return (far_.empty() ? near_.front() : far_.front()).bytes.data(); }

 private:
  struct alignas(DType::max_alignment) Block {
    std::array<std::byte, DType::max_alignment> bytes;
  };

  std::array<Block, near_bytes / sizeof(Block)> near_;
  std::vector<Block> far_;
};

constexpr std::size_t most_plain_arguments = 63;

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
    here.entries.at(static_cast<std::size_t>(variant)).plan =
        plan_packing(here.signature, here.is_dialect, variant);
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
  const PackingPlan& plan = entry.plan;
  const bool takes_dense =
      plan.variant == Variant::contiguous ||
      std::ranges::count(plan.steps, Parameter::Kind::view, &PackingPlan::Step::kind) == 0;
  if (takes_dense && plan.steps.size() <= most_plain_arguments &&
      plan.layout.size <= Buffer::near_bytes)
    here.plain = &entry;
}

Function& KernelState::function(DeviceState& device) {
  OnDevice& here = on(device);
  Entry& entry = here.entries.at(static_cast<std::size_t>(here.variants.back()));
  make_ready(here, entry);
  return *entry.function;
}

void KernelState::load(DeviceState& device) {
  OnDevice& here = on(device);
  for (const Variant variant : here.variants)
    make_ready(here, here.entries.at(static_cast<std::size_t>(variant)));
}

[[gnu::always_inline]] inline void KernelState::run(const LaunchRequest& request,
                                                    const OnDevice& here, const Entry& entry,
                                                    std::byte* buffer,
                                                    std::span<const Need> needs) const {
  if (request.grid != nullptr) {
    if (is_empty(*request.grid)) return;
    entry.function->prepare(*request.grid, name_);
  } else {
    const Extent& extent = *request.extent;
    if (entry.launch_rank != 0 && entry.launch_rank != extent.rank()) [[unlikely]] {
      fail<ArgumentError>("{}: it uses tid<{}>(), and so needs an extent of {} dimensions, got {}",
                          name_, entry.launch_rank, entry.launch_rank, extent.to_string());
    }
    const std::int64_t count = extent.rank() == 1 ? extent[0] : element_count(extent, 1);
    constexpr std::int64_t most_on_a_gpu = std::int64_t{0x7fffffff} * dialect_block_size;
    if (count > most_on_a_gpu && here.device->is_cuda()) [[unlikely]] {
      fail<ArgumentError>(
          "{}: the extent {} is more than the {} threads that one launch on a GPU can have", name_,
          extent.to_string(), most_on_a_gpu);
    }
    if (count == 0) return;
    const auto along = [&](int dimension) {
      return dimension < extent.rank() ? extent[dimension] : 1;
    };
    new (buffer)
        abi::LaunchContext{count, {along(0), along(1), along(2), along(3)}, nullptr, nullptr};
  }
  const ParameterLayout& layout = entry.plan.layout;
  const Launch launch{entry.function.get(),
                      request.grid,
                      {buffer, layout.size},
                      layout.offsets,
                      layout.alignment <= 16};
  state_of(request.stream != nullptr ? *request.stream : this_stream(*here.device))
      .submit(needs, [&](Queue& queue, Capture*) { queue.launch(launch); });
}

[[gnu::noinline]] void KernelState::launch_in_general(const LaunchRequest& request,
                                                      OnDevice& here) {
  if (here.is_dialect ? request.grid != nullptr : request.extent != nullptr) {
    fail<ArgumentError>("{}: {}", name_,
                        here.is_dialect ? "a dialect kernel is launched with an extent, not a Grid"
                                        : "plain CUDA is launched with a kjit::Grid{.blocks = ..., "
                                          ".threads = ...}, not an extent");
  }
  const Variant variant =
      here.variants.size() > 1 ? best_variant(request.arguments) : Variant::general;
  Entry& entry = here.entries[static_cast<std::size_t>(variant)];
  Buffer buffer(entry.plan.layout.size);
  Needs needs;
  pack(entry.plan, request.arguments, *here.device, buffer.data(), needs);
  if (!entry.is_ready.load(std::memory_order_acquire)) make_ready(here, entry);
  needs.push_back({entry.code, false});
  if (request.grid != nullptr || request.extent != nullptr)
    run(request, here, entry, buffer.data(), needs.items());
}

[[gnu::hot]] void KernelState::launch(const LaunchRequest& request) {
  DeviceState* device = request.stream != nullptr ? &state_of(*request.stream).device()
                                                  : device_of(request.arguments);
  OnDevice& here = on(device != nullptr ? *device : this_device());
  const Entry* entry = here.plain.load(std::memory_order_acquire);
  if (entry != nullptr && (here.is_dialect ? request.extent != nullptr : request.grid != nullptr))
      [[likely]] {
    alignas(DType::max_alignment) std::array<std::byte, Buffer::near_bytes> buffer;
    std::array<Need, most_plain_arguments + 1> needs;
    const int count =
        pack_if_plain(entry->plan, request.arguments, *here.device, buffer.data(), &needs[1]);
    needs[0] = {entry->code, false};
    if (count >= 0) [[likely]]
      return run(request, here, *entry, buffer.data(),
                 {needs.data(), static_cast<std::size_t>(count) + 1});
  }
  launch_in_general(request, here);
}

}  // namespace kjit::detail
