// Checks, packs and submits one launch.

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "runtime/module/carried_arrays.hpp"
#include "runtime/module/module_state.hpp"
#include "runtime/module/packed_view.hpp"
#include "runtime/module/widened_launch.hpp"
#include "runtime/stream/recorder.hpp"
#include "runtime/stream/registry.hpp"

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
  static constexpr std::size_t near_bytes = 4096;

  struct alignas(DType::max_alignment) Block {
    std::array<std::byte, DType::max_alignment> bytes;
  };

  std::array<Block, near_bytes / sizeof(Block)> near_;
  std::vector<Block> far_;
};

bool has_no_blocks(const Grid& grid) {
  return grid.blocks.x == 0 || grid.blocks.y == 0 || grid.blocks.z == 0;
}

[[gnu::always_inline]] inline std::int64_t thread_count(const Extent& extent,
                                                        const std::string& kernel) {
  if (extent.rank() == 1) [[likely]]
    return extent[0];
  if (extent.rank() > max_rank) [[unlikely]] {
    fail<ArgumentError>("{}: an extent has at most {} dimensions, got {}", kernel, max_rank,
                        extent.to_string());
  }
  return element_count(extent, 1);
}

bool fits(const KernelTraits& traits, const Extent& extent) {
  if (traits.launch_rank != extent.rank()) return false;
  for (std::size_t d = 0; d < traits.block.size(); ++d) {
    if (extent[static_cast<int>(d)] % traits.block[d] != 0) return false;
  }
  return true;
}

}  // namespace

KernelState::OnDevice& KernelState::on(DeviceState& device) {
  for (OnDevice* each = first_.load(std::memory_order_acquire); each != nullptr;
       each = each->next) {
    if (each->device == &device) return *each;
  }
  return add(device);
}

[[gnu::cold]] void KernelState::refuse_extent(const KernelTraits& traits,
                                              const Extent& extent) const {
  if (traits.block.empty()) {
    fail<ArgumentError>("{}: it uses tid<{}>(), and so needs an extent of {} dimensions, got {}",
                        name_, traits.launch_rank, traits.launch_rank, extent.to_string());
  }
  fail<ArgumentError>(
      "{}: it has blocks of [{}], and so needs an extent of that rank that is a multiple of them, "
      "got {}; "
      "round it up, and test for the end in the kernel",
      name_, fmt::join(traits.block, ", "), extent.to_string());
}

[[gnu::noinline]] void KernelState::submit_watched(StreamState& stream, const Entry& entry,
                                                   Launch launch,
                                                   std::span<const ArgumentRef> arguments,
                                                   abi::LaunchContext context,
                                                   std::span<const Need> needs) {
  std::optional<Check> check;
  if (entry.can_fail) context.errors = check.emplace(stream.device(), needs).for_kernel();
  if (launch.grid == nullptr)
    entry.plan.convention->write_context(launch.arguments.data(), context);
  Surroundings around;
  if (check && entry.is_scheduled) {
    around = {entry.code_with_variables != nullptr
                  ? entry.code_with_variables->library().all_variables()
                  : nullptr,
              named_arrays(entry.plan.signature->parameters, arguments), check->for_scheduler()};
    launch.surroundings = &around;
  }
  stream.submit(needs, [&](Queue& queue, Capture* capture) {
    enqueue_timed(entry.label, stream, capture, [&] { queue.launch(launch); });
    if (check) stream.device().watches().add(std::move(*check), stream, capture);
  });
}

[[gnu::always_inline]] inline void KernelState::run(const LaunchRequest& request,
                                                    const OnDevice& here, const Entry& entry,
                                                    std::byte* buffer, std::span<const Need> needs,
                                                    Tables tables) const {
  const ParameterLayout& layout = entry.plan.layout;
  StreamState& stream =
      state_of(request.stream != nullptr ? *request.stream : this_stream(*here.device));
  const bool is_watched = entry.can_fail || is_profiling.load(std::memory_order_relaxed);
  GridPlan grid_plan;
  Launch launch{
      entry.function.get(), nullptr, {buffer, layout.size}, layout.offsets, layout.alignment <= 16};
  if (request.grid != nullptr) {
    if (has_no_blocks(*request.grid)) return;
    grid_plan = entry.function->prepare(*request.grid, name_);
    launch.grid = &grid_plan;
    if (is_watched) [[unlikely]]
      return submit_watched(stream, entry, launch, request.arguments, {}, needs);
  } else {
    const Extent& extent = *request.extent;
    if (entry.traits.launch_rank != 0 && !fits(entry.traits, extent)) [[unlikely]]
      refuse_extent(entry.traits, extent);
    const std::int64_t count = thread_count(extent, name_);
    if (count == 0) return;
    const auto along = [&](int dimension) {
      return dimension < extent.rank() ? extent[dimension] : 1;
    };
    abi::LaunchContext context{count,
                               {along(0), along(1), along(2), along(3)},
                               nullptr,
                               entry.variables != nullptr ? entry.variables->data() : nullptr,
                               0};
    if (count >= least_widened_count && entry.traits.widening.width > 0)
      context.staged = widened_threads(entry.traits, context, entry.plan, buffer);
    if (entry.is_gpu_code) {
      const std::optional<LaunchGrid> grid =
          LaunchGeometry(entry.traits)
              .plan(context, count > most_blocks_along_x ? dialect_block_size : entry.threads);
      if (!grid) [[unlikely]] {
        fail<ArgumentError>(
            "{}: the extent {} is more than the {} blocks of threads that one launch on a GPU can "
            "have",
            name_, extent.to_string(), most_blocks_along_x);
      }
      launch.dialect_grid = *grid;
      if (entry.plan.variant == Variant::reducing) [[unlikely]] {
        if (tables.bytes > entry.room.table_bytes) tables = {};
        LaunchGeometry::sweep(launch.dialect_grid, context,
                              entry.room.blocks(tables, count, context.staged != 0));
      }
      launch.shared_bytes = entry.traits.shared_bytes + static_cast<unsigned>(tables.bytes);
    }
    context.tables = tables.kept;
    if (is_watched) [[unlikely]]
      return submit_watched(stream, entry, launch, request.arguments, context, needs);
    entry.plan.convention->write_context(buffer, context);
  }
  stream.submit(needs, [&](Queue& queue, Capture*) { queue.launch(launch); });
}

[[gnu::noinline, gnu::hot]] std::optional<Tables> KernelState::reduces(
    const LaunchRequest& request, OnDevice& here, const std::byte* buffer) const {
  // To prepare is to prepare for a large launch.
  const std::int64_t count = request.extent != nullptr ? thread_count(*request.extent, name_)
                                                       : std::numeric_limits<std::int64_t>::max();
  const PackingPlan& plan = here.entry(Variant::reducing).plan;
  if (here.uses_variables) [[unlikely]] {
    // The kernel could reach such a target by its name too.
    const Allocation& variables = *module_->variables(*here.device);
    const auto start = reinterpret_cast<std::uintptr_t>(variables.data());
    for (const Reduction& each : here.reductions) {
      if (PackedView(plan.steps[each.leaf], buffer).address() - start < variables.bytes())
        return std::nullopt;
    }
  }
  return plan_reductions(here.reductions, count, here.device->is_cuda(), plan, buffer);
}

[[gnu::noinline]] void KernelState::launch_in_general(const LaunchRequest& request,
                                                      OnDevice& here) {
  if (here.takes_extent ? request.grid != nullptr : request.extent != nullptr) {
    fail<ArgumentError>("{}: {}", name_,
                        here.takes_extent
                            ? "a dialect kernel is launched with an extent, not a Grid"
                            : "plain CUDA is launched with a kjit::Grid{.blocks = ..., "
                              ".threads = ...}, not an extent");
  }
  Leaves leaves;
  flatten(here.signature, request.arguments, leaves);
  const Variant variant =
      here.variants.size() > 1
          ? best_variant(here.entries.front().plan, leaves.items(), here.device->is_cuda())
          : Variant::general;
  const PackingPlan& plan = here.entry(variant).plan;
  Buffer buffer(plan.layout.size);
  Needs needs;
  pack_leaves(plan, leaves.items(), *here.device, buffer.data(), needs);
  add_carried_needs(needs, request.arguments, *here.device, name_);
  const bool may_reduce = variant != Variant::general && !here.reductions.empty();
  const std::optional<Tables> tables =
      may_reduce ? reduces(request, here, buffer.data()) : std::nullopt;
  Entry& usual = here.entry(tables ? Variant::reducing : variant);
  const Entry* special = specialised(here, usual.plan, leaves.items(), buffer.data());
  if (special == nullptr && !usual.is_ready.load(std::memory_order_acquire))
    make_ready(here, usual);
  const Entry& entry = special != nullptr ? *special : usual;
  needs.push_back({entry.tracked.get(), false});
  if (entry.code_with_variables != nullptr) needs.push_back({entry.code_with_variables, false});
  if (entry.variables != nullptr) needs.push_back({entry.variables, true});
  if (request.grid != nullptr || request.extent != nullptr)
    run(request, here, entry, buffer.data(), needs.items(), tables.value_or(Tables()));
}

[[gnu::hot]] DeviceState& device_for(const LaunchRequest& request, const Program& program) {
  if (request.stream != nullptr) return state_of(*request.stream).device();
  bool has_pinned = false;
  if (DeviceState* device = device_of(request.arguments, has_pinned)) [[likely]]
    return *device;
  return has_pinned && program.traits().is_launched_by_extent ? cpu_device() : this_device();
}

[[gnu::hot]] void KernelState::launch(const LaunchRequest& request) {
  if (Recorder* recorder = RecorderScope::current();
      recorder != nullptr && (request.extent != nullptr || request.grid != nullptr)) [[unlikely]]
    return recorder->launch(*this, request);
  OnDevice& here = on(device_for(request, module_->program()));
  const Entry* entry = here.plain.load(std::memory_order_acquire);
  if (entry != nullptr && (here.takes_extent ? request.extent != nullptr : request.grid != nullptr))
      [[likely]] {
    alignas(DType::max_alignment) std::array<std::byte, most_plain_bytes> buffer;
    std::array<Need, most_plain_arguments + 2> needs;
    int count =
        pack_if_plain(entry->plan, request.arguments, *here.device, buffer.data(), &needs[1]);
    std::optional<Tables> tables;
    if (!here.reductions.empty() && count >= 0) [[unlikely]] {
      tables = reduces(request, here, buffer.data());
      entry = &here.entry(tables ? Variant::reducing : Variant::contiguous);
      if (!entry->is_ready.load(std::memory_order_acquire)) count = -1;
    }
    if (count++ >= 0) [[likely]] {
      needs[0] = {entry->tracked.get(), false};
      if (entry->code_with_variables != nullptr)
        needs[static_cast<std::size_t>(count++)] = {entry->code_with_variables, false};
      return run(request, here, *entry, buffer.data(),
                 {needs.data(), static_cast<std::size_t>(count)}, tables.value_or(Tables()));
    }
  }
  launch_in_general(request, here);
}

}  // namespace kjit::detail
