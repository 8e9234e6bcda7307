#include "runtime/backend/cuda/cuda_tensor_map.hpp"

#include <cstring>

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

/// Whatever CUDA has no name for is moved as unsigned integers of its size.
CUtensorMapDataType data_type_of(DType type) {
  if (type == dtype_of<Half>()) return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  if (type == dtype_of<BFloat16>()) return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  if (type == dtype_of<float>()) return CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  if (type == dtype_of<double>()) return CU_TENSOR_MAP_DATA_TYPE_FLOAT64;
  if (type == dtype_of<std::int32_t>()) return CU_TENSOR_MAP_DATA_TYPE_INT32;
  if (type == dtype_of<std::int64_t>()) return CU_TENSOR_MAP_DATA_TYPE_INT64;
  if (type.size() == 1) return CU_TENSOR_MAP_DATA_TYPE_UINT8;
  if (type.size() == 2) return CU_TENSOR_MAP_DATA_TYPE_UINT16;
  return type.size() == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32 : CU_TENSOR_MAP_DATA_TYPE_UINT64;
}

}  // namespace

void encode_cuda_tensor_map(Context& context, const TensorMapPlan& plan,
                            std::span<std::byte, TensorMap::size_bytes> map) {
  if (context.attribute(CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED) == 0) {
    fail<UnsupportedError>("cuda:{} has no tensor maps, which need compute capability 9.0",
                           context.ordinal());
  }
  const TensorMapOptions& options = plan.options;
  const int room = context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  if (plan.box_bytes() > room) {
    fail<ArgumentError>(
        "a tensor map's box of {} has {} bytes, which is beyond the limit of {} that a "
        "multiprocessor's shared memory holds",
        options.box.to_string(), plan.box_bytes(), room);
  }
  CUtensorMap encoded{};
  static_assert(sizeof encoded == TensorMap::size_bytes);
  const RelaxedScope scope(context);
  KJIT_CUDA(cuTensorMapEncodeTiled, &encoded, data_type_of(plan.type), plan.rank, plan.data,
            plan.extents.data(), plan.strides.data(), plan.box.data(), plan.element_strides.data(),
            static_cast<CUtensorMapInterleave>(options.interleave),
            static_cast<CUtensorMapSwizzle>(options.swizzle),
            static_cast<CUtensorMapL2promotion>(options.l2_promotion),
            static_cast<CUtensorMapFloatOOBfill>(options.fill));
  std::memcpy(map.data(), &encoded, sizeof encoded);
}

}  // namespace kjit::detail
