#include "compiler/worker/ir/tables.hpp"

namespace kjit::ir {
namespace {

bool write_address(const Constant& value, const DataLayout& layout, std::uint64_t at,
                   TableImage& image) {
  APInt offset(64, 0);
  const auto* target =
      dyn_cast<GlobalValue>(value.stripAndAccumulateConstantOffsets(layout, offset, true));
  if (target == nullptr || at % sizeof(void*) != 0) return false;
  image.addresses[at] = {const_cast<GlobalValue*>(target), offset.getSExtValue()};
  return true;
}

bool write_constant(const Constant& value, const DataLayout& layout, std::uint64_t at,
                    TableImage& image) {
  if (value.isNullValue() || isa<UndefValue>(value)) return true;
  if (value.getType()->isPointerTy()) return write_address(value, layout, at, image);
  if (const auto* data = dyn_cast<ConstantDataSequential>(&value)) {
    copy(data->getRawDataValues(), &image.bytes[at]);
    return true;
  }
  if (isa<ConstantInt, ConstantFP>(value)) {
    const APInt bits = isa<ConstantInt>(value)
                           ? cast<ConstantInt>(value).getValue()
                           : cast<ConstantFP>(value).getValueAPF().bitcastToAPInt();
    StoreIntToMemory(bits, reinterpret_cast<std::uint8_t*>(&image.bytes[at]),
                     (bits.getBitWidth() + 7) / 8);
    return true;
  }
  if (!isa<ConstantAggregate>(value)) return false;
  auto* record = dyn_cast<StructType>(value.getType());
  for (unsigned i = 0; i < value.getNumOperands(); ++i) {
    const Constant& part = *value.getAggregateElement(i);
    const std::uint64_t offset =
        record != nullptr ? layout.getStructLayout(record)->getElementOffset(i).getFixedValue()
                          : i * layout.getTypeAllocSize(part.getType()).getFixedValue();
    if (!write_constant(part, layout, at + offset, image)) return false;
  }
  return true;
}

}  // namespace

std::optional<TableImage> image_of(const Constant& value, const DataLayout& layout) {
  TableImage image{std::string(layout.getTypeAllocSize(value.getType()).getFixedValue(), '\0')};
  if (!write_constant(value, layout, 0, image)) return std::nullopt;
  return image;
}

std::optional<std::string> bytes_of(const Constant& value, const DataLayout& layout) {
  std::optional<TableImage> image = image_of(value, layout);
  if (!image || !image->addresses.empty()) return std::nullopt;
  return std::move(image->bytes);
}

}  // namespace kjit::ir
