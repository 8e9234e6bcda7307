#include "runtime/backend/cuda/element_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "runtime/plan/copy_plans.hpp"
#include "support/embedded_file.hpp"

namespace kjit {

std::span<const EmbeddedFile> embedded_kernels();

namespace detail {
namespace {

/// For the general kernels, which loop over whatever the grid leaves.
std::int64_t blocks_for(std::int64_t words) {
  return std::min<std::int64_t>((words + element_threads - 1) / element_threads, 1 << 20);
}

void run(CUfunction function, std::int64_t blocks, void* plan, CUstream stream) {
  KJIT_CUDA(cuLaunchKernel, function, static_cast<unsigned>(blocks), 1, 1, element_threads, 1, 1, 0,
            stream, &plan, nullptr);
}

}  // namespace

void ElementKernels::load() {
  const std::lock_guard lock(mutex_);
  if (library_) return;
  auto library = std::make_unique<CudaLibrary>(*context_, embedded_kernels().front().bytes.data(),
                                               "kjit's copy and fill kernels");
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    copies_[i] = library->find(fmt::format("kjit_copy_{}", 1U << i));
    transposes_[i] = library->find(fmt::format("kjit_transpose_{}", 1U << i));
    fills_[i] = library->find(fmt::format("kjit_fill_{}", 1U << i));
  }
  contiguous_fill_ = library->find("kjit_fill_contiguous");
  library_ = std::move(library);
}

CUfunction ElementKernels::member(const Family& family, int word_bytes) {
  return family.at(static_cast<std::size_t>(std::countr_zero(static_cast<unsigned>(word_bytes))));
}

void ElementKernels::launch(CopyPlan plan, CUstream stream) {
  load();
  if (std::optional<TransposePlan> tiled = plan_transpose(plan))
    return run(member(transposes_, tiled->element_bytes), tiled->tiles, &*tiled, stream);
  run(member(copies_, plan.word_bytes),
      blocks_for(plan.count * plan.source.element_bytes / plan.word_bytes), &plan, stream);
}

void ElementKernels::launch(FillPlan plan, CUstream stream) {
  load();
  const std::int64_t bytes = plan.count * plan.size;
  if (is_contiguous_fill(plan))
    return run(contiguous_fill_, (bytes + fill_block_bytes - 1) / fill_block_bytes, &plan, stream);
  run(member(fills_, plan.word_bytes), blocks_for(bytes / plan.word_bytes), &plan, stream);
}

}  // namespace detail
}  // namespace kjit
