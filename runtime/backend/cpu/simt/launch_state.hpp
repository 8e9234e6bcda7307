#pragma once

#include <fmt/core.h>

#include <optional>

#include "runtime/backend/cpu/simt/grid_run.hpp"
#include "runtime/backend/cpu/simt/order.hpp"
#include "runtime/backend/cpu/simt/shadow.hpp"

namespace kjit::detail {

/// What all the cores of one launch share.
struct LaunchState {
  const LoadedKernel* kernel;
  /// Every thread starts as a copy of it.
  simt::Thread model{};
  std::uint64_t blocks = 0;
  unsigned block_threads = 0;
  ErrorSlot* error = nullptr;

  /// Under checks. The arrays are listed by simt::Origin.
  std::vector<NamedArray> arrays{};
  std::vector<simt::Origin> origins{};
  simt::Slots changing_slots = 0;
  std::optional<ShadowLease> shadow{};
  std::optional<LaunchOrder> order{};

  std::atomic<bool> has_failed = false;
  alignas(64) std::atomic<std::uint64_t> next_block = 0;
  std::atomic<std::int64_t> resident_threads = 0;
  /// The cores that have blocks and are not known to be stuck.
  std::atomic<int> moving_cores = 0;

  bool has(simt::KernelFacts::Flags flag) const { return (kernel->facts.flags & flag) != 0; }

  /// Such as `thread 5 of block (1, 2, 0)`.
  std::string describe_thread(std::uint64_t block, unsigned local) const;

  /// Ends the launch with an error, whose message gets the kernel's name.
  template <class Kind>
  void report(const std::string& message) {
    has_failed = true;
    error->offer(std::make_exception_ptr(Kind(fmt::format("{}: {}", kernel->name, message))));
  }
};

}  // namespace kjit::detail
