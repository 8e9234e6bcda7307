#pragma once

// Chooses how to carry out a copy or a fill.

#include <optional>

#include "runtime/plan/walk.hpp"

namespace kjit::detail {

/// The same copy by tiles; none if it does not transpose, or if tiles do not suit it.
std::optional<TransposePlan> plan_transpose(const CopyPlan& copy);

/// False only if no two positions of the walk can be one element. Its buckets count as disjoint.
bool may_repeat(const Walk& walk);

/// Whether threads that write one element at once could each leave a part of it. That takes an
/// element of several stores.
bool could_mix_sources(const CopyPlan& copy);

/// Whether the plan sets every byte of one stretch of memory.
bool is_contiguous_fill(const FillPlan& plan);

}  // namespace kjit::detail
