#pragma once

#include "runtime/backend/cuda/built_in_library.hpp"
#include "runtime/plan/algorithm_plan.hpp"

namespace kjit::detail {

/// Carries out the whole-array algorithms with the kernels in kernels/.
class AlgorithmKernels {
 public:
  explicit AlgorithmKernels(Context& context);

  std::size_t workspace_bytes(const AlgorithmPlan& plan) const;
  /// The context must be current.
  void launch(const AlgorithmPlan& plan, CUstream stream);

 private:
  /// For a kernel whose blocks take turns with the tiles.
  std::int64_t sweeping_blocks(const AlgorithmPlan& plan, int per_multiprocessor) const;
  void reduce(const AlgorithmPlan& plan, CUstream stream);
  void scan(const AlgorithmPlan& plan, CUstream stream);
  void select(const AlgorithmPlan& plan, CUstream stream);
  void sort(const AlgorithmPlan& plan, CUstream stream);

  Context* context_;
  BuiltInLibrary sums_;
  BuiltInLibrary sorts_;
  mutable std::atomic<int> multiprocessors_ = 0;
};

}  // namespace kjit::detail
