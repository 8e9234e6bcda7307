#include "runtime/backend/cuda/element_kernels.hpp"

#include <algorithm>

#include "runtime/plan/copy_plans.hpp"

namespace kjit::detail {
namespace {

/// For the general kernels, which loop over whatever the grid leaves.
std::int64_t blocks_for(std::int64_t words) {
  return std::min<std::int64_t>((words + element_threads - 1) / element_threads, 1 << 20);
}

}  // namespace

void ElementKernels::run(std::string_view family, int word_bytes, std::int64_t blocks, void* plan,
                         CUstream stream) {
  launch_built_in(library_.find(family, "", static_cast<std::size_t>(word_bytes)), blocks,
                  element_threads, plan, stream);
}

void ElementKernels::launch(CopyPlan plan, CUstream stream) {
  if (std::optional<TransposePlan> tiled = plan_transpose(plan))
    return run("transpose", tiled->element_bytes, tiled->tiles, &*tiled, stream);
  run("copy", plan.word_bytes, blocks_for(plan.count * plan.source.element_bytes / plan.word_bytes),
      &plan, stream);
}

void ElementKernels::launch(FillPlan plan, CUstream stream) {
  const std::int64_t bytes = plan.count * plan.size;
  if (is_contiguous_fill(plan))
    return launch_built_in(library_.find("fill", "contiguous", 0),
                           (bytes + fill_block_bytes - 1) / fill_block_bytes, element_threads,
                           &plan, stream);
  run("fill", plan.word_bytes, blocks_for(bytes / plan.word_bytes), &plan, stream);
}

void ElementKernels::launch(AccumulatePlan plan, CUstream stream) {
  launch_built_in(library_.find("accumulate", "reals", 0), blocks_for(plan.count * plan.length),
                  element_threads, &plan, stream);
}

}  // namespace kjit::detail
