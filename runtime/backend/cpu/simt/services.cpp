#include "runtime/backend/cpu/simt/services.hpp"

#include <chrono>

#include "kjit/error.hpp"
#include "runtime/backend/cpu/simt/block_run.hpp"
#include "runtime/backend/cpu/simt/fiber.hpp"
#include "runtime/backend/cpu/simt/heap.hpp"
#include "runtime/backend/cpu/simt/print.hpp"
#include "runtime/backend/cpu/simt/rounding.hpp"
#include "runtime/backend/cpu/simt/sampling.hpp"
#include "runtime/plan/report_words.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

using simt::Failure;

BlockRun& run_of(simt::Block* block) { return *static_cast<BlockRun*>(block); }

/// Gives what `work` does, or if that throws, ends the launch and gives zero.
template <class Work>
[[gnu::always_inline]] inline auto guarded(simt::Block* block, Work work) noexcept
    -> decltype(work(run_of(block))) try {
  return work(run_of(block));
} catch (const std::exception&) {
  run_of(block).launch().has_failed = true;
  run_of(block).launch().error->offer(std::current_exception());
  return decltype(work(run_of(block)))();
}

void report_failure(BlockRun& block, unsigned local, Failure failure, simt::Site site,
                    const simt::Word* values) {
  LaunchState& launch = block.launch();
  const std::string where = block.where(local, site);
  const auto text = [&] { return printable(reinterpret_cast<const char*>(values[0])); };
  switch (failure) {
    case Failure::trap:
      return launch.report<DeviceError>("a trap" + where);
    case Failure::stack_overflow:
      return launch.report<DeviceError>("recursion overflows the thread's stack" + where);
    case Failure::bad_function:
      return launch.report<DeviceError>("a call through a pointer to no function of that type" +
                                        where);
    case Failure::assertion:
      return launch.report<BoundsError>(fmt::format("assert({}) failed{}", text(), where));
    case Failure::local_bounds:
      return launch.report<BoundsError>(fmt::format(
          "an access to {} bytes at byte {} is out of range for the local arrays, of {} bytes{}",
          values[1], static_cast<std::int64_t>(values[0]), values[2], where));
    case Failure::nan: {
      const std::array operands = {std::bit_cast<double>(values[2]),
                                   std::bit_cast<double>(values[3]),
                                   std::bit_cast<double>(values[4])};
      return launch.report<CheckError>(describe_nan(text(), std::span(operands).first(values[1])) +
                                       where);
    }
    case Failure::absent_lane:
      return launch.report<CheckError>(
          fmt::format("a wrong mask: a shuffle reads lane {}, which takes no part in it, and that "
                      "value is used{}",
                      values[0], where));
  }
}

bool serve_texels(BlockRun& block, unsigned local, simt::Site site, simt::TexelAccess& access) {
  const Sampler* sampler = Sampler::behind(access.handle);
  if (sampler != nullptr && sampler->serve(access)) return true;
  const auto& [x, y, z] = access.coordinates;
  block.launch().report<BoundsError>(
      (sampler == nullptr
           ? fmt::format("{:#x} is no texture or surface of the CPU's", access.handle)
           : fmt::format("byte {} of row {} of plane {} is out of range for the surface",
                         static_cast<int>(x), static_cast<int>(y),
                         static_cast<int>(z + access.layer))) +
      block.where(local, site));
  return false;
}

constexpr simt::Services all_services{
    .suspend = kjit_suspend_fiber,
    .fail =
        [](simt::Block* block, unsigned local, Failure failure, simt::Site site,
           const simt::Word* values) {
          guarded(block, [&](BlockRun& run) { report_failure(run, local, failure, site, values); });
        },
    .access =
        [](simt::Block* block, unsigned local, const void* address, simt::Word bytes,
           const simt::MemoryAccess* access, simt::Origin origin) {
          return guarded(block, [&](BlockRun& run) {
            return run.checks()->check(
                {local, reinterpret_cast<std::uintptr_t>(address), bytes, access}, origin);
          });
        },
    .acquire =
        [](simt::Block* block, unsigned local, const void* address) {
          if (BlockChecks* checks = run_of(block).checks())
            checks->order().acquire(local, reinterpret_cast<std::uintptr_t>(address));
        },
    .fence =
        [](simt::Block* block, unsigned local, bool is_for_block) {
          guarded(block, [&](BlockRun& run) { run.fence(local, is_for_block); });
        },
    .signal =
        [](simt::Block* block, unsigned local, const void* address) {
          guarded(block, [&](BlockRun& run) {
            if (run.checks() == nullptr) return;
            run.fence(local, true);
            run.checks()->order().publish(reinterpret_cast<std::uintptr_t>(address));
          });
        },
    .print =
        [](const char* format, const char* arguments) noexcept {
          try {
            return print_formatted(format, arguments);
          } catch (const std::exception&) {
            return -2;
          }
        },
    .allocate =
        [](simt::Block* block, simt::Word bytes) {
          return guarded(block, [&](BlockRun& run) {
            void* memory = allocate_for_kernel(bytes);
            if (memory != nullptr && run.launch().shadow)
              (*run.launch().shadow)->forget(reinterpret_cast<std::uintptr_t>(memory), bytes);
            return memory;
          });
        },
    .release =
        [](simt::Block* block, unsigned local, simt::Site site, void* address) {
          return guarded(block, [&](BlockRun& run) {
            if (free_for_kernel(address)) return true;
            run.launch().report<BoundsError>(fmt::format(
                "free({}) is given what malloc did not return, or what was freed before{}", address,
                run.where(local, site)));
            return false;
          });
        },
    .texels =
        [](simt::Block* block, unsigned local, simt::Site site, simt::TexelAccess* access) {
          return guarded(block,
                         [&](BlockRun& run) { return serve_texels(run, local, site, *access); });
        },
    .round = compute_rounded,
    .nanoseconds =
        [] {
          return static_cast<simt::Word>(
              std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch())
                  .count());
        }};

}  // namespace

const simt::Services& kernel_services() { return all_services; }

}  // namespace kjit::detail
