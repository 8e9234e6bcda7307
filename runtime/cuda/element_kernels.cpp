#include "runtime/cuda/element_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "support/embedded_file.hpp"

namespace kjit {

std::span<const EmbeddedFile> embedded_kernels();

namespace detail {

void ElementKernels::load() {
  const std::lock_guard lock(mutex_);
  if (library_) return;
  auto library = std::make_unique<CudaLibrary>(*context_, embedded_kernels().front().bytes.data(),
                                               "kjit's copy and fill kernels");
  for (std::size_t i = 0; i < copies_.size(); ++i) {
    copies_[i] = library->find(fmt::format("kjit_copy_{}", 1U << i));
    fills_[i] = library->find(fmt::format("kjit_fill_{}", 1U << i));
  }
  library_ = std::move(library);
}

void ElementKernels::launch(const Family& family, int word_bytes, std::int64_t bytes, void* plan,
                            CUstream stream) {
  load();
  constexpr std::int64_t threads = 256;
  constexpr std::int64_t most_blocks = 1 << 20;
  const std::int64_t blocks = std::min(((bytes / word_bytes) + threads - 1) / threads, most_blocks);
  CUfunction function =
      family.at(static_cast<std::size_t>(std::countr_zero(static_cast<unsigned>(word_bytes))));
  KJIT_CUDA(cuLaunchKernel, function, static_cast<unsigned>(blocks), 1, 1, threads, 1, 1, 0, stream,
            &plan, nullptr);
}

void ElementKernels::launch(CopyPlan plan, CUstream stream) {
  launch(copies_, plan.word_bytes, plan.count * plan.source.element_bytes, &plan, stream);
}

void ElementKernels::launch(FillPlan plan, CUstream stream) {
  launch(fills_, plan.word_bytes, plan.count * plan.size, &plan, stream);
}

}  // namespace detail
}  // namespace kjit
