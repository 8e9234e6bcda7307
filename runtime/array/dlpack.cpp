#include "kjit/dlpack.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>

#include "kjit/create.hpp"
#include "runtime/array/array_state.hpp"

namespace kjit {
namespace {

using TypeKind = DType::Kind;

constexpr std::uint8_t bool_code = 6;  // kDLBool, which headers before 0.8 lack.
// kDLFloat8_e4m3fn and kDLFloat8_e5m2, which headers before 1.1 lack.
constexpr std::uint8_t e4m3_code = 10;
constexpr std::uint8_t e5m2_code = 12;

constexpr std::array<std::pair<TypeKind, std::uint8_t>, 8> codes = {
    {{TypeKind::signed_integer, kDLInt},
     {TypeKind::unsigned_integer, kDLUInt},
     {TypeKind::floating, kDLFloat},
     {TypeKind::bfloat, kDLBfloat},
     {TypeKind::fp8_e4m3, e4m3_code},
     {TypeKind::fp8_e5m2, e5m2_code},
     {TypeKind::complex, kDLComplex},
     {TypeKind::boolean, bool_code}}};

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

struct Loan {
  DLManagedTensor tensor;
  AnyArray array;
  std::array<std::int64_t, max_array_rank> shape;
  std::array<std::int64_t, max_array_rank> strides;
};

std::unique_ptr<Loan> make_loan(const AnyArray& array) {
  const detail::Elements& elements =
      detail::writable_state_of(array, "to_dlpack, as DLPack cannot mark a tensor read-only,");
  const auto* code =
      std::ranges::find(codes, elements.dtype.kind(), &std::pair<TypeKind, std::uint8_t>::first);
  if (code == codes.end())
    fail<ArgumentError>("DLPack has no type for a {}; reinterpret the array as numbers",
                        elements.dtype.name());

  auto loan = std::make_unique<Loan>(Loan{.array = array});
  std::ranges::copy(array.shape(), loan->shape.begin());
  std::ranges::copy(array.strides(), loan->strides.begin());
  const DLDevice where =
      array.device().is_cuda() ? DLDevice{kDLCUDA, array.device().ordinal()} : DLDevice{kDLCPU, 0};
  const DLDataType type{code->second, static_cast<std::uint8_t>(elements.dtype.size() * 8), 1};
  loan->tensor = {
      {array.data(), where, array.rank(), type, loan->shape.data(), loan->strides.data(), 0},
      loan.get(),
      [](DLManagedTensor* self) { delete static_cast<Loan*>(self->manager_ctx); }};
  return loan;
}

}  // namespace

AnyArray from_dlpack(DLManagedTensor* tensor) {
  if (tensor == nullptr) fail<ArgumentError>("from_dlpack needs a tensor, got null");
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

DLManagedTensor* to_dlpack(const AnyArray& array) {
  auto loan = make_loan(array);
  array.synchronize();
  return &loan.release()->tensor;
}

DLManagedTensor* to_dlpack(const AnyArray& array, const Stream& consumer) {
  auto loan = make_loan(array);
  detail::Needs needs;
  add_needs(needs, detail::state_of(array), true);
  detail::state_of(consumer).submit(needs.items(), [](detail::Queue&, detail::Capture*) {});
  return &loan.release()->tensor;
}

}  // namespace kjit
