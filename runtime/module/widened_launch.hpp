#pragma once

#include "runtime/module/packing.hpp"

namespace kjit::detail {

/// A smaller launch is over before memory is its limit, and needs all the threads that it can get.
inline constexpr std::int64_t least_widened_count = 1 << 16;

/// How many of a GPU's threads may each run `widening.width` of the launch's, given its
/// arguments in `buffer`. None if a widened array is misaligned, has rows of another length than
/// the launch's, or overlaps another array where either is written. Only the last stops a kernel
/// that slides, and that needs only to know whether there are any.
std::int64_t widened_threads(const KernelTraits& traits, const abi::LaunchContext& launch,
                             const PackingPlan& plan, const std::byte* buffer);

}  // namespace kjit::detail
