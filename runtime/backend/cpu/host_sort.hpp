#pragma once

#include "runtime/plan/algorithm_plan.hpp"

namespace kjit::detail {

std::size_t host_sort_workspace_bytes(const AlgorithmPlan& plan);
void sort_on_host(const AlgorithmPlan& plan);

}  // namespace kjit::detail
