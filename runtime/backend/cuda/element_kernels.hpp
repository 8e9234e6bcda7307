#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "runtime/backend/cuda/cuda_library.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// The copy and fill kernels that are built into the library, loaded on first use. They come as a
/// fatbin, and as PTX for the drivers and GPUs that can take none of its cubins.
class ElementKernels {
 public:
  explicit ElementKernels(Context& context) : context_(&context) {}

  // The context must be current.
  void launch(CopyPlan plan, CUstream stream);
  void launch(FillPlan plan, CUstream stream);

 private:
  /// By the logarithm of the word size.
  using Family = std::array<CUfunction, 5>;

  static CUfunction member(const Family& family, int word_bytes);
  void load();
  void load_from(std::string_view image);

  Context* context_;
  Mutex mutex_;
  std::unique_ptr<CudaLibrary> library_;
  Family copies_{};
  Family transposes_{};
  Family fills_{};
  CUfunction contiguous_fill_ = nullptr;
};

}  // namespace kjit::detail
