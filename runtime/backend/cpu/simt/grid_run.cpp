#include "runtime/backend/cpu/simt/grid_run.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <list>
#include <thread>

#include "kjit/error.hpp"
#include "kjit/kernel/abi.hpp"
#include "runtime/backend/cpu/simt/block_run.hpp"
#include "runtime/backend/cpu/simt/deadlock.hpp"
#include "runtime/backend/cpu/simt/services.hpp"
#include "runtime/backend/cpu/thread_pool.hpp"
#include "support/float_mode.hpp"

namespace kjit::detail {
namespace {

using SteadyClock = std::chrono::steady_clock;

void set_shape(LaunchState& launch, const GridPlan& grid, std::span<const std::byte> arguments) {
  simt::Thread& model = launch.model;
  if (!launch.has(simt::KernelFacts::is_dialect)) {
    std::ranges::copy(grid.grid, model.grid);
    std::ranges::copy(grid.threads, model.size);
    model.dynamic_shared_bytes = grid.shared_bytes;
    launch.blocks = std::uint64_t{grid.grid[0]} * grid.grid[1] * grid.grid[2];
    launch.block_threads = grid.block_threads();
    return;
  }
  // With no blocks of its own, a dialect kernel runs in groups that never meet.
  std::uint64_t count = 0;
  std::memcpy(&count, arguments.data() + offsetof(abi::LaunchContext, count), sizeof count);
  const simt::Word own = launch.kernel->facts.required_threads[0];
  launch.block_threads = own != 0 ? static_cast<unsigned>(own) : 256;
  launch.blocks = (count + launch.block_threads - 1) / launch.block_threads;
  std::ranges::copy(std::array{launch.block_threads, 1U, 1U}, model.size);
  std::ranges::copy(std::array{~0U, 1U, 1U}, model.grid);
}

/// A pointer to the end of one array may also be the start of the next, and then counts as that.
simt::Origin origin_of(std::uintptr_t address, const std::vector<NamedArray>& arrays) {
  const auto merit = [&](const NamedArray& array) {
    return std::tuple(
        !array.is_shared && array.begin <= address && address <= array.end && address != 0,
        address == array.begin, address != array.end, array.end - array.begin);
  };
  const auto best = std::ranges::max_element(arrays, {}, merit);
  return best != arrays.end() && std::get<0>(merit(*best))
             ? static_cast<simt::Origin>(best - arrays.begin() + 1)
             : simt::no_origin;
}

/// All but those that point to an array which no write can reach. Reads of such need no trace.
simt::Slots changing_slots(const LaunchState& launch) {
  constexpr unsigned slot_count = 64;
  const auto array_in = [&](std::size_t slot) -> const NamedArray* {
    const bool is_known = slot + 1 < slot_count && slot * 8 < launch.origins.size() &&
                          launch.origins[slot * 8] != simt::no_origin;
    return is_known ? &launch.arrays[launch.origins[slot * 8] - 1] : nullptr;
  };
  std::vector<const NamedArray*> written;
  for (unsigned slot = 0; slot < slot_count; ++slot) {
    if ((launch.kernel->facts.written_slots >> slot & 1) != 0) written.push_back(array_in(slot));
  }
  simt::Slots changing = 0;
  for (unsigned slot = 0; slot < slot_count; ++slot) {
    const NamedArray* array = array_in(slot);
    if (array == nullptr || std::ranges::any_of(written, [&](const NamedArray* other) {
          return other == nullptr || (other->begin < array->end && array->begin < other->end);
        }))
      changing |= simt::Slots{1} << slot;
  }
  return changing;
}

void prepare_checks(LaunchState& launch, std::span<const std::byte> arguments,
                    const Surroundings& around) {
  const simt::KernelFacts& facts = launch.kernel->facts;
  for (const simt::Variable& each : std::span(facts.variables, facts.variable_count)) {
    const bool is_shared = each.is_shared != 0;
    const std::uintptr_t begin =
        each.offset + (is_shared ? 0 : reinterpret_cast<std::uintptr_t>(around.variables));
    const std::uint64_t bytes =
        is_shared && each.bytes == 0 ? launch.model.dynamic_shared_bytes : each.bytes;
    launch.arrays.push_back({fmt::format("{}{}", is_shared ? "the shared array " : "", each.name),
                             begin,
                             begin + bytes,
                             {},
                             is_shared});
  }
  launch.arrays.insert(launch.arrays.end(), around.arrays.begin(), around.arrays.end());
  launch.origins.resize(arguments.size() + 1);
  for (std::size_t at = 0; at + sizeof(void*) <= arguments.size(); ++at) {
    std::uintptr_t address = 0;
    std::memcpy(&address, &arguments[at], sizeof address);
    launch.origins[at] = origin_of(address, launch.arrays);
  }
  launch.model.origins = launch.origins.data();
  launch.changing_slots = changing_slots(launch);
  launch.order.emplace(launch.shadow.emplace(launch.blocks), launch.blocks);
}

/// For threads that never wait for another block's. It takes `batch` blocks at a time.
void run_whole_blocks(LaunchState& launch, std::uint64_t batch) {
  std::optional<BlockRun> block;
  for (std::uint64_t first = 0; (first = launch.next_block.fetch_add(batch)) < launch.blocks;) {
    if (!block) block.emplace(launch);
    for (std::uint64_t number = first; number < std::min(first + batch, launch.blocks); ++number) {
      if (launch.has_failed.load(std::memory_order_relaxed)) return;
      block->run_whole(number);
    }
  }
}

/// One core's part of a launch on fibers. Blocks start in order, one at a time. But one may wait
/// for a block that has not started, so while all here are spinning, the core takes on more.
class CoreRun {
 public:
  explicit CoreRun(LaunchState& launch) : launch_(&launch), deadlock_(launch) {}

  void run() {
    while (!launch_->has_failed.load(std::memory_order_relaxed) && (!running_.empty() || admit())) {
      if (take_turns()) {
        spinning_since_.reset();
        deadlock_.note_progress();
        continue;
      }
      const SteadyClock::time_point now = SteadyClock::now();
      const bool is_cooperative = launch_->model.grid_workspace != 0;
      const SteadyClock::duration waited = now - spinning_since_.value_or(now);
      if (!spinning_since_) spinning_since_ = now;
      if (!is_cooperative && waited < std::chrono::milliseconds(2)) continue;
      if (launch_->resident_threads + launch_->block_threads <= most_resident_threads && admit()) {
        spinning_since_.reset();
      } else if (launch_->has(simt::KernelFacts::checks_races) &&
                 waited > std::chrono::milliseconds(100)) {
        deadlock_.watch(running_, now);
      } else {
        std::this_thread::yield();
      }
    }
  }

 private:
  bool admit() {
    const std::uint64_t number = launch_->next_block.fetch_add(1);
    if (number >= launch_->blocks) return false;
    if (spare_.empty()) spare_.emplace_back(*launch_);
    running_.splice(running_.end(), spare_, spare_.begin());
    running_.back().start(number);
    launch_->resident_threads += launch_->block_threads;
    return true;
  }

  /// False if every block has a thread that spins.
  bool take_turns() {
    bool has_moved = false;
    for (auto block = running_.begin(); block != running_.end();) {
      const BlockRun::Outcome outcome = block->take_turn();
      has_moved |= outcome == BlockRun::Outcome::moved || outcome == BlockRun::Outcome::ended;
      const auto current = block++;
      if (outcome != BlockRun::Outcome::ended) continue;
      spare_.splice(spare_.begin(), running_, current);
      launch_->resident_threads -= launch_->block_threads;
    }
    return has_moved;
  }

  LaunchState* launch_;
  DeadlockWatch deadlock_;
  std::list<BlockRun> running_;
  std::list<BlockRun> spare_;
  std::optional<SteadyClock::time_point> spinning_since_;
};

void run_on_cores(LaunchState& launch) {
  constexpr double nanoseconds_worth_sharing = 8000;
  const LoadedKernel& kernel = *launch.kernel;
  const auto worthwhile =
      static_cast<std::uint64_t>(nanoseconds_worth_sharing / std::max(kernel.cost.load(), 1.0)) + 1;
  const auto cores =
      std::min(static_cast<std::uint64_t>(pool_threads()), ((launch.blocks - 1) / worthwhile) + 1);
  std::atomic<std::int64_t> nanoseconds = 0;
  parallel_for(static_cast<std::int64_t>(cores), 1, [&](std::int64_t, std::int64_t) {
    const DefaultFloatMode mode;
    const SteadyClock::time_point start = SteadyClock::now();
    try {
      kernel.facts.mode == simt::KernelFacts::fibers
          ? CoreRun(launch).run()
          : run_whole_blocks(launch, (launch.blocks / (8 * cores)) + 1);
    } catch (const std::exception&) {
      launch.has_failed = true;
      launch.error->offer(std::current_exception());
    }
    nanoseconds += std::chrono::nanoseconds(SteadyClock::now() - start).count();
  });
  kernel.cost = static_cast<double>(nanoseconds) / static_cast<double>(launch.blocks);
}

}  // namespace

std::string LaunchState::describe_thread(std::uint64_t block, unsigned local) const {
  if (has(simt::KernelFacts::is_dialect) && kernel->facts.required_threads[0] == 0)
    return fmt::format("thread {}", (block * block_threads) + local);
  const auto place = [](std::uint64_t number, const unsigned(&size)[3]) {
    if (size[1] == 1 && size[2] == 1) return std::to_string(number);
    return fmt::format("({}, {}, {})", number % size[0], number / size[0] % size[1],
                       number / size[0] / size[1]);
  };
  return fmt::format("thread {} of block {}", place(local, model.size), place(block, model.grid));
}

void run_grid(const LoadedKernel& kernel, const GridPlan& grid,
              std::span<const std::byte> arguments, const Surroundings& around) {
  const DefaultFloatMode mode;  // Or the estimates could trap.
  LaunchState launch{.kernel = &kernel, .error = around.error.get()};
  alignas(64) std::array<unsigned, 16> workspace{};
  launch.model.services = &kernel_services();
  launch.model.arguments = reinterpret_cast<const char*>(arguments.data());
  launch.model.variables = reinterpret_cast<char*>(around.variables);
  if (grid.cooperative)
    launch.model.grid_workspace = reinterpret_cast<std::uintptr_t>(workspace.data());
  set_shape(launch, grid, arguments);
  if (launch.has(simt::KernelFacts::checks_bounds) || launch.has(simt::KernelFacts::checks_races))
    prepare_checks(launch, arguments, around);
  run_on_cores(launch);
}

}  // namespace kjit::detail
