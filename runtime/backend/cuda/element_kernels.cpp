#include "runtime/backend/cuda/element_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "compiler/artifact/image/fatbin.hpp"
#include "kjit/error.hpp"
#include "runtime/plan/copy_plans.hpp"
#include "support/embedded_file.hpp"
#include "support/log.hpp"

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

/// The fatbin is from the toolkit whose headers built this file.
bool has_cubin_for(std::string_view fatbin, const Context& context) {
  if (CUDA_VERSION / 1000 > driver().version / 1000) return false;
  CodeUnit outline;
  add_outline(outline, fatbin);
  const std::optional<Target> best = best_held(outline.link_targets, context.capability());
  return best && best->kind() == Target::Kind::cubin;
}

}  // namespace

void ElementKernels::load() {
  std::string refusal;
  if (const std::lock_guard lock(mutex_); !library_) {
    const std::string_view fatbin = embedded_kernels()[0].bytes;
    const std::string_view ptx = embedded_kernels()[1].bytes;
    try {
      if (has_cubin_for(fatbin, *context_)) load_from(fatbin);
    } catch (const LoadError& error) {
      refusal = error.what();
    }
    if (!library_) load_from(ptx);
  }
  if (!refusal.empty()) warn_once(refusal, "falling back to PTX, as " + refusal);
}

void ElementKernels::load_from(std::string_view image) {
  auto library =
      std::make_unique<CudaLibrary>(*context_, image.data(), "kjit's copy and fill kernels");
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
