#pragma once

#include "runtime/backend/cuda/built_in_library.hpp"

namespace kjit::detail {

/// The copy, fill and accumulate kernels that are built into the library.
class ElementKernels {
 public:
  explicit ElementKernels(Context& context)
      : library_(context, "elements", "kjit's copy and fill kernels") {}

  // The context must be current.
  void launch(CopyPlan plan, CUstream stream);
  void launch(FillPlan plan, CUstream stream);
  void launch(AccumulatePlan plan, CUstream stream);

 private:
  void run(std::string_view family, int word_bytes, std::int64_t blocks, void* plan,
           CUstream stream);

  BuiltInLibrary library_;
};

}  // namespace kjit::detail
