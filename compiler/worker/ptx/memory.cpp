// Loads, stores, copies, and addresses in the state spaces.

#include "compiler/worker/ptx/memory.hpp"

namespace kjit::ptx {
namespace {

using simt::MemoryAccess;

/// What a load and a store have in common.
class Transfer {
 public:
  Transfer(Instruction& op, std::size_t address, unsigned flags)
      : semantics(op), lanes(op.take_lanes()), type(op.take_type()), op_(&op) {
    const bool is_volatile = op.take("volatile");
    is_atomic_ = is_volatile || semantics.is_atomic;
    may_poll_ = op.take_any({"cg", "cv"}) || is_atomic_;
    op.skip({"weak", "nc", "ca", "cs", "lu", "wb", "wt"});
    skip_cache_hints(op);
    std::tie(pointer_, space_) = op.writer().address(op.operand(address), op.take_space());
    if (type.bits() % 8 != 0) op.refuse();
    // Older code takes it that a warp runs in step over volatile memory.
    if (is_volatile && space_ != Space::local) op.wait(simt::Wait::step, nullptr);
    if (flags == MemoryAccess::writes) semantics.note_release(op);
    const unsigned bytes = lanes * type.bits() / 8;
    op.note_access(pointer_, space_, op.number(bytes), bytes,
                   flags | (is_atomic_ ? MemoryAccess::atomic : 0U));
  }

  Value* load(unsigned lane) const {
    llvm::LoadInst* made = op_->builder().CreateAlignedLoad(op_->writer().storage_of(type),
                                                            at(lane), alignment(), may_poll_);
    if (is_one_step()) made->setAtomic(llvm::AtomicOrdering::Acquire);
    if (may_poll_ && lane == 0) mark_as_poll(*made);
    if (!may_poll_ && op_->notes_accesses_to(space_)) {
      made->setVolatile(true);
      made->setMetadata(lane_mark, llvm::MDNode::get(made->getContext(), {}));
    }
    return made;
  }

  void store(unsigned lane, Value* value) const {
    llvm::StoreInst* made =
        op_->builder().CreateAlignedStore(value, at(lane), alignment(), may_poll_);
    if (is_one_step()) made->setAtomic(llvm::AtomicOrdering::Release);
  }

  /// A GPU moves a whole aligned vector at once, and code relies on it to publish a flag with its
  /// value. Null if this access need not be so.
  Type* whole_type() const {
    if (!may_poll_ || (lanes == 1 && type.bits() <= 64)) return nullptr;
    return llvm::FixedVectorType::get(op_->writer().storage_of(type), lanes);
  }

  Value* at(unsigned lane) const {
    return op_->builder().CreatePtrAdd(pointer_, op_->builder().getInt64(lane * type.bits() / 8));
  }
  llvm::Align alignment() const {
    return llvm::Align(space_ == Space::param ? 1 : std::min(type.bits() / 8, 8U));
  }
  bool is_atomic() const { return is_atomic_; }

  Semantics semantics;
  unsigned lanes;
  DataType type;

 private:
  bool is_one_step() const { return is_atomic_ && space_ != Space::param; }

  Instruction* op_;
  Value* pointer_ = nullptr;
  Space space_ = Space::generic;
  bool is_atomic_ = false;
  bool may_poll_ = false;
};

Value* with_origin_of_argument(Writer& writer, Value* value, std::uint64_t offset) {
  if (!writer.unit().checks().bounds || !value->getType()->isIntegerTy(64)) return value;
  Builder& to = writer.builder();
  Value* origins = writer.field(offsetof(simt::Thread, origins), to.getPtrTy());
  return writer.with_origin(
      value,
      to.CreateLoad(to.getInt32Ty(), ir::at_offset(to, origins, offset * sizeof(simt::Origin))));
}

void load_value(Instruction& op) {
  Builder& to = op.builder();
  const Transfer transfer(op, 1, MemoryAccess::reads);
  const std::optional<std::uint64_t> in_arguments = op.writer().offset_in_arguments(op.operand(1));
  llvm::LoadInst* whole = nullptr;
  if (Type* type = transfer.whole_type()) {
    whole = to.CreateAlignedLoad(type, transfer.at(0), transfer.alignment(), true);
    mark_as_poll(*whole);
  }
  const std::span<const Operand> results = op.elements(op.operand(0), transfer.lanes);
  for (unsigned lane = 0; lane < transfer.lanes; ++lane) {
    Value* value = whole != nullptr ? to.CreateExtractElement(whole, lane) : transfer.load(lane);
    if (in_arguments)
      value = with_origin_of_argument(op.writer(), value, *in_arguments + (8UL * lane));
    op.writer().write(results[lane], value, transfer.type.is_signed());
  }
  if (transfer.is_atomic()) Semantics::note_acquire(op, transfer.at(0));
}

void store_value(Instruction& op) {
  Builder& to = op.builder();
  const Transfer transfer(op, 0, MemoryAccess::writes);
  const std::span<const Operand> values = op.elements(op.operand(1), transfer.lanes);
  Value* whole =
      transfer.whole_type() != nullptr ? llvm::PoisonValue::get(transfer.whole_type()) : nullptr;
  for (unsigned lane = 0; lane < transfer.lanes; ++lane) {
    Value* value = op.writer().read(values[lane], transfer.type);
    if (whole == nullptr) transfer.store(lane, value);
    if (whole != nullptr) whole = to.CreateInsertElement(whole, value, lane);
  }
  if (whole != nullptr) to.CreateAlignedStore(whole, transfer.at(0), transfer.alignment(), true);
}

Value* start_of_shared(Instruction& op) {
  return op.builder().CreatePtrToInt(op.writer().shared(), op.builder().getInt64Ty());
}

/// Only shared memory has addresses of its own.
void convert_address(Instruction& op) {
  Builder& to = op.builder();
  const bool is_to_space = op.take("to");
  const Space space = op.take_space();
  op.take_one({"u64"});
  if (space != Space::shared) return op.out(op.in(1, u64));
  op.out(is_to_space
             ? to.CreateSub(op.in(1, u64), start_of_shared(op))
             : to.CreateAdd(start_of_shared(op), to.CreateSExt(op.in(1, u32), to.getInt64Ty())));
}

void test_space(Instruction& op) {
  Builder& to = op.builder();
  const Space space = op.take_space();
  Value* address = op.in(1, u64);
  Value* is_shared = to.CreateICmpULT(to.CreateSub(address, start_of_shared(op)),
                                      to.getInt64(simt::shared_start + simt::most_shared_bytes));
  if (space == Space::shared) return op.out(is_shared);
  if (space != Space::local && space != Space::global) op.refuse();
  Value* is_local = to.CreateIsNotNull(op.compute(ir::is_local_native, to.getInt32Ty(), {address}));
  op.out(space == Space::local ? is_local : to.CreateNot(to.CreateOr(is_local, is_shared)));
}

/// The copy is made at once, so there is never one to wait for.
void copy_asynchronously(Instruction& op) {
  Builder& to = op.builder();
  op.take_one({"async"});
  if (op.take_any({"commit_group", "wait_group", "wait_all"})) return;
  if (op.take("mbarrier")) {
    op.skip({"arrive", "b64"});
    Value* barrier = op.writer().address(op.operand(0), op.take_space()).first;
    op.call("kjit_mbarrier_arrive", to.getInt64Ty(),
            {barrier, op.number(op.take("noinc")), op.number(0)});
    return;
  }
  op.take_one({"ca", "cg"});
  const std::size_t operands = op.count() - (skip_cache_hints(op) ? 1 : 0);
  const auto [target, target_space] = op.writer().address(op.operand(0), op.take_space());
  const auto [source, source_space] = op.writer().address(op.operand(1), op.take_space());
  const auto size = static_cast<unsigned>(op.constant(2));
  if (size != 4 && size != 8 && size != 16) op.refuse();
  Value* bytes = op.number(size);
  if (operands > 3) {
    const Declaration* declared = op.writer().declaration_of(op.operand(3));
    bytes = declared != nullptr && declared->bits == 1
                ? to.CreateSelect(op.in(3, pred), op.number(0), bytes)
                : to.CreateBinaryIntrinsic(llvm::Intrinsic::umin, op.in(3, u32), bytes);
  }
  op.note_access(source, source_space, bytes, size, MemoryAccess::reads);
  op.note_access(target, target_space, op.number(size), size, MemoryAccess::writes);
  to.CreateMemSet(target, to.getInt8(0), size, llvm::Align(1));
  to.CreateMemCpy(target, llvm::Align(1), source, llvm::Align(1), bytes);
}

void give_cache_advice(Instruction& op) {
  op.skip({"global", "local", "L1", "L2", "fractional", "range", "cvt", "b64"});
  skip_cache_hints(op);
  if (op.name() == "createpolicy") op.out(op.builder().getInt64(0));
}

}  // namespace

void mark_as_poll(llvm::Instruction& instruction) {
  instruction.setMetadata(poll_mark, llvm::MDNode::get(instruction.getContext(), {}));
}

Semantics::Semantics(Instruction& op)
    : is_for_block(op.take_any({"cta", "gpu", "sys", "gl"}) == 0U) {
  op.take("mmio");
  const std::optional<unsigned> order =
      op.take_any({"relaxed", "acquire", "release", "acq_rel", "sc"});
  is_atomic = order.has_value();
  releases = order >= 2U;
}

void Semantics::note_release(Instruction& op) const {
  if (releases && op.writer().unit().checks().races)
    op.call(ir::fence_native, nullptr, {op.number(is_for_block)});
}

void Semantics::note_acquire(Instruction& op, Value* pointer) {
  if (op.writer().unit().checks().races) op.call(ir::acquire_native, nullptr, {pointer});
}

bool skip_cache_hints(Instruction& op) {
  const bool has_policy = op.take("L2::cache_hint");
  while (!op.take_prefixed("L1::").empty() || !op.take_prefixed("L2::").empty()) {
  }
  return has_policy;
}

const Translations& memory_instructions() {
  static const Translations all = {{"ld", load_value},
                                   {"ldu", load_value},
                                   {"st", store_value},
                                   {"cvta", convert_address},
                                   {"isspacep", test_space},
                                   {"cp", copy_asynchronously},
                                   {"prefetch", give_cache_advice},
                                   {"prefetchu", give_cache_advice},
                                   {"applypriority", give_cache_advice},
                                   {"discard", give_cache_advice},
                                   {"createpolicy", give_cache_advice}};
  return all;
}

}  // namespace kjit::ptx
