#pragma once

// Chooses faster ways to carry out a copy or a fill.

#include <optional>

#include "runtime/plan/walk.hpp"

namespace kjit::detail {

/// The same copy by tiles; none if it does not transpose, or if tiles do not suit it.
std::optional<TransposePlan> plan_transpose(const CopyPlan& copy);

/// Whether the plan sets every byte of one stretch of memory.
bool is_contiguous_fill(const FillPlan& plan);

}  // namespace kjit::detail
