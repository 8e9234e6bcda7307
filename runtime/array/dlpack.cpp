#include "kjit/dlpack.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "kjit/create.hpp"
#include "runtime/array/array_state.hpp"
#include "runtime/array/dlpack_versioned.hpp"
#include "runtime/stream/registry.hpp"

namespace kjit {
namespace {

using TypeKind = DType::Kind;

constexpr std::array<std::pair<TypeKind, std::uint8_t>, 8> codes = {
    {{TypeKind::signed_integer, kDLInt},
     {TypeKind::unsigned_integer, kDLUInt},
     {TypeKind::floating, kDLFloat},
     {TypeKind::bfloat, kDLBfloat},
     {TypeKind::fp8_e4m3, dlpack::e4m3_code},
     {TypeKind::fp8_e5m2, dlpack::e5m2_code},
     {TypeKind::complex, kDLComplex},
     {TypeKind::boolean, dlpack::bool_code}}};

DType type_of(const DLDataType& type) {
  const auto* found =
      std::ranges::find(codes, type.code, &std::pair<TypeKind, std::uint8_t>::second);
  if (found == codes.end() || type.lanes != 1 || type.bits % 8 != 0) {
    fail<ArgumentError>("kjit has no element type for DLPack's code {} with {} bits and {} lanes",
                        type.code, type.bits, type.lanes);
  }
  return DType::number(found->first, type.bits / 8U);
}

Device device_of(const DLDevice& where) {
  if (where.device_type == kDLCPU || where.device_type == kDLCUDAHost) return device("cpu");
  if (where.device_type == kDLCUDA || where.device_type == kDLCUDAManaged)
    return device(fmt::format("cuda:{}", where.device_id));
  fail<ArgumentError>("kjit has no device for DLPack's device type {}",
                      static_cast<int>(where.device_type));
}

DLDevice place_of(const AnyArray& array) {
  if (array.device().is_cuda()) return {kDLCUDA, array.device().ordinal()};
  // With no GPU, an array that was asked to be pinned is ordinary memory.
  return {array.is_pinned() && !detail::cuda_devices().empty() ? kDLCUDAHost : kDLCPU, 0};
}

DLDataType code_of(DType type) {
  const auto* code =
      std::ranges::find(codes, type.kind(), &std::pair<TypeKind, std::uint8_t>::first);
  if (code == codes.end())
    fail<ArgumentError>("DLPack has no type for a {}; reinterpret the array as numbers",
                        type.name());
  return {code->second, static_cast<std::uint8_t>(type.size() * 8), 1};
}

template <class Tensor>
AnyArray take_over(Tensor* tensor) {
  const DLTensor& given = tensor->dl_tensor;
  const auto rank = static_cast<std::size_t>(Count(given.ndim));
  if (rank != 0 && given.shape == nullptr)
    fail<ArgumentError>("this DLPack tensor has {} dimensions but no shape", rank);
  const Shape shape = std::span(given.shape, rank);
  const Strides strides =
      given.strides == nullptr ? Strides() : Strides(std::span(given.strides, rank));
  return wrap(type_of(given.dtype), static_cast<char*>(given.data) + given.byte_offset, shape,
              strides, device_of(given.device), [tensor] {
                if (tensor->deleter != nullptr) tensor->deleter(tensor);
              });
}

/// What an exported tensor points into.
template <class Tensor>
struct Loan {
  Tensor tensor{};
  AnyArray array;
  std::array<std::int64_t, max_array_rank> shape{};
  std::array<std::int64_t, max_array_rank> strides{};
};

Strides exported_strides(const AnyArray& array, NegativeStrides negative) {
  check_whole_strides(detail::state_of(array).walk, "DLPack");
  Strides strides;
  for (const std::int64_t stride : array.strides()) {
    const bool is_stepped = array.size() != 0 && array.shape(strides.rank()) > 1;
    if (stride < 0 && is_stepped && negative == NegativeStrides::refuse) {
      fail<ArgumentError>(
          "cannot export a view with the strides {}, as PyTorch aborts on negative ones; export "
          "its clone(), or pass NegativeStrides::allow",
          array.strides().to_string());
    }
    strides.push_back(stride < 0 && !is_stepped ? 1 : stride);
  }
  return strides;
}

/// With no `consumer`, the caller waits.
template <class Tensor>
Tensor* lend(const AnyArray& array, const Stream* consumer, NegativeStrides negative) {
  const detail::Elements& elements = detail::state_of(array);
  auto loan = std::make_unique<Loan<Tensor>>();
  Tensor& tensor = loan->tensor;
  if constexpr (std::is_same_v<Tensor, DLManagedTensorVersioned>) {
    tensor.version = dlpack::version;
    tensor.flags = array.is_read_only() ? dlpack::read_only_flag : 0;
  } else if (array.is_read_only()) {
    fail<ArgumentError>(
        "to_dlpack needs a writable array, got {}; to_dlpack_versioned can mark it read-only",
        elements.describe(true));
  }
  tensor.dl_tensor = {array.data(),
                      place_of(array),
                      array.rank(),
                      code_of(array.dtype()),
                      loan->shape.data(),
                      loan->strides.data(),
                      0};
  tensor.manager_ctx = loan.get();
  tensor.deleter = [](Tensor* self) { delete static_cast<Loan<Tensor>*>(self->manager_ctx); };
  loan->array = array;
  std::ranges::copy(array.shape(), loan->shape.begin());
  std::ranges::copy(exported_strides(array, negative), loan->strides.begin());

  if (consumer == nullptr) {
    array.synchronize();
  } else {
    detail::Needs needs;
    add_needs(needs, elements, !array.is_read_only());
    detail::state_of(*consumer).submit(needs.items(), [](detail::Queue&, detail::Capture*) {});
  }
  return &loan.release()->tensor;
}

}  // namespace

AnyArray from_dlpack(DLManagedTensor* tensor) {
  if (tensor == nullptr) fail<ArgumentError>("from_dlpack needs a tensor, got null");
  return take_over(tensor);
}

AnyArray from_dlpack_versioned(DLManagedTensorVersioned* tensor) {
  if (tensor == nullptr) fail<ArgumentError>("from_dlpack_versioned needs a tensor, got null");
  if (tensor->version.major != dlpack::version.major) {
    fail<ArgumentError>("this tensor is of DLPack {}.{}, and kjit reads {}.x",
                        tensor->version.major, tensor->version.minor, dlpack::version.major);
  }
  const AnyArray array = take_over(tensor);
  return (tensor->flags & dlpack::read_only_flag) != 0 ? array.read_only() : array;
}

DLManagedTensor* to_dlpack(const AnyArray& array, NegativeStrides negative) {
  return lend<DLManagedTensor>(array, nullptr, negative);
}

DLManagedTensor* to_dlpack(const AnyArray& array, const Stream& consumer,
                           NegativeStrides negative) {
  return lend<DLManagedTensor>(array, &consumer, negative);
}

DLManagedTensorVersioned* to_dlpack_versioned(const AnyArray& array, NegativeStrides negative) {
  return lend<DLManagedTensorVersioned>(array, nullptr, negative);
}

DLManagedTensorVersioned* to_dlpack_versioned(const AnyArray& array, const Stream& consumer,
                                              NegativeStrides negative) {
  return lend<DLManagedTensorVersioned>(array, &consumer, negative);
}

}  // namespace kjit
