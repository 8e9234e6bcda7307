#include "compiler/worker/ir/element_uses.hpp"

namespace kjit::ir {
namespace {

/// `pointer` is `offset` bytes into the element. Past a choice between pointers, it may only be
/// read.
bool stays_inside(Value* pointer, std::uint64_t offset, std::uint64_t size, bool is_chosen,
                  ElementUses& uses) {
  return all_of(pointer->uses(), [&](Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    const DataLayout& layout = user->getDataLayout();
    if (isa<PHINode, SelectInst>(user)) return stays_inside(user, offset, size, true, uses);
    if (const auto* step = dyn_cast<GetElementPtrInst>(user)) {
      APInt further(64, 0);
      return step->accumulateConstantOffset(layout, further) &&
             stays_inside(user, offset + further.getZExtValue(), size, is_chosen, uses);
    }
    std::uint64_t bytes = 0;
    bool writes = false;
    if (auto* transfer = dyn_cast<MemIntrinsic>(user);
        transfer != nullptr && isa<ConstantInt>(transfer->getLength())) {
      bytes = cast<ConstantInt>(transfer->getLength())->getZExtValue();
      writes = use.getOperandNo() == 0;
    } else if (isa<LoadInst>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 1)) {
      bytes = layout.getTypeStoreSize(getLoadStoreType(user));
      writes = isa<StoreInst>(user);
    } else {
      return false;
    }
    if (writes) uses.writes.push_back(user);
    uses.is_read |= !writes || bytes < size;
    uses.is_written_in_part |= writes && bytes < size;
    return offset < size && bytes <= size - offset && !(writes && is_chosen);
  });
}

}  // namespace

std::optional<ElementUses> uses_of_element(Instruction& element, std::uint64_t size) {
  ElementUses uses;
  if (!stays_inside(&element, 0, size, false, uses)) return std::nullopt;
  return uses;
}

}  // namespace kjit::ir
