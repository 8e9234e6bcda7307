#include "runtime/plan/cuda_vectors.hpp"

#include <algorithm>
#include <array>

namespace kjit::detail {
namespace {

/// Its name is `prefix`, then a count, then `suffix`.
struct VectorFamily {
  std::string_view prefix;
  DType component;
  std::string_view suffix{};
};

constexpr std::array vector_families = {VectorFamily{"char", dtype_of<std::int8_t>()},
                                        VectorFamily{"uchar", dtype_of<std::uint8_t>()},
                                        VectorFamily{"short", dtype_of<std::int16_t>()},
                                        VectorFamily{"ushort", dtype_of<std::uint16_t>()},
                                        VectorFamily{"int", dtype_of<std::int32_t>()},
                                        VectorFamily{"uint", dtype_of<std::uint32_t>()},
                                        VectorFamily{"long", dtype_of<std::int64_t>()},
                                        VectorFamily{"ulong", dtype_of<std::uint64_t>()},
                                        VectorFamily{"longlong", dtype_of<std::int64_t>()},
                                        VectorFamily{"ulonglong", dtype_of<std::uint64_t>()},
                                        VectorFamily{"float", dtype_of<float>()},
                                        VectorFamily{"double", dtype_of<double>()},
                                        VectorFamily{"__half", dtype_of<Half>()},
                                        VectorFamily{"__nv_bfloat16", dtype_of<BFloat16>()},
                                        VectorFamily{"__nv_fp8x", dtype_of<fp8_e4m3>(), "_e4m3"},
                                        VectorFamily{"__nv_fp8x", dtype_of<fp8_e5m2>(), "_e5m2"}};

}  // namespace

bool CudaVector::is_made_of(DType type) const {
  if (!type.has_components()) return type == component;
  return type.component() == component && type.size() == size();
}

std::optional<CudaVector> cuda_vector_behind(std::string_view pointer_type) {
  std::string_view name = pointer_type;
  if (!name.ends_with('*')) return std::nullopt;
  name.remove_suffix(1);
  if (name.starts_with("const ")) name.remove_prefix(6);
  if (name.ends_with(" volatile")) name.remove_suffix(9);
  // CUDA 13 has the vectors of 32 bytes in two alignments, as `double4_16a` and `double4_32a`.
  const std::size_t most_aligned = name.ends_with("4_32a") ? 32 : 16;
  if (name.ends_with("4_16a") || name.ends_with("4_32a")) name.remove_suffix(4);
  for (const auto& [prefix, component, suffix] : vector_families) {
    if (name.size() != prefix.size() + 1 + suffix.size() || !name.starts_with(prefix) ||
        !name.ends_with(suffix))
      continue;
    const int count = name[prefix.size()] - '0';
    if (count < 1 || count > 4) continue;
    const std::size_t together = count == 3 ? 1 : static_cast<std::size_t>(count);
    return CudaVector{component, count, std::min(component.size() * together, most_aligned)};
  }
  return std::nullopt;
}

}  // namespace kjit::detail
