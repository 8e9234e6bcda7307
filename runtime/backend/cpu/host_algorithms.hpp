#pragma once

#include "runtime/plan/algorithm_plan.hpp"

// The whole-array algorithms on the CPU. They cut an array into chunks by its size alone, so that
// the number of cores changes no result.
namespace kjit::detail {

std::size_t host_workspace_bytes(const AlgorithmPlan& plan);
void run_on_host(const AlgorithmPlan& plan);

}  // namespace kjit::detail
