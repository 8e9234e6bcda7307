#pragma once

#include <optional>
#include <string_view>

#include "kjit/dtype.hpp"

namespace kjit::detail {

/// One of CUDA's vector types, such as `float4`, `uchar3` or `__half2`.
struct CudaVector {
  DType component;
  int count;
  std::size_t alignment;

  std::size_t size() const { return component.size() * static_cast<std::size_t>(count); }
  /// Whether an array of `type` holds such vectors: it has their components, or Vecs of as many.
  bool is_made_of(DType type) const;
};

/// The vector type that a parameter's type, such as `const float4*`, points to.
std::optional<CudaVector> cuda_vector_behind(std::string_view pointer_type);

}  // namespace kjit::detail
