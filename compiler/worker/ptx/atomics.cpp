// Atomic operations, fences and mbarriers.

#include "compiler/worker/ptx/memory.hpp"

namespace kjit::ptx {
namespace {

using llvm::AtomicRMWInst;
constexpr auto in_order = llvm::AtomicOrdering::SequentiallyConsistent;

Value* add_real_atomically(Instruction& op, DataType type, Value* pointer, Space space,
                           Value* value) {
  Builder& to = op.builder();
  op.take_one({"add"});
  op.take("noftz");
  if (type == f64) return op.call("kjit_atomic_add_f64", value->getType(), {pointer, value});
  if (type == f32)
    return op.call("kjit_atomic_add_f32", value->getType(),
                   {pointer, value, op.number(space == Space::shared)});
  Value* old = op.call("kjit_atomic_add_halves", to.getInt32Ty(),
                       {pointer, to.CreateZExt(value, to.getInt32Ty()), op.number(type.lanes),
                        op.number(type.kind == DataType::brain)});
  return to.CreateTrunc(old, value->getType());
}

Value* change_atomically(Instruction& op, DataType type, Value* pointer, Space space,
                         std::size_t first) {
  Builder& to = op.builder();
  Value* value = op.in(first, type);
  if (type.is_real()) return add_real_atomically(op, type, pointer, space, value);
  if (type.width < 16 || type.width > 64) op.refuse();
  const llvm::Align alignment(type.width / 8);
  // A block has one core, so its shared memory needs no lock.
  const llvm::SyncScope::ID scope =
      space == Space::shared ? llvm::SyncScope::SingleThread : llvm::SyncScope::System;
  if (op.take("cas")) {
    auto* exchange = to.CreateAtomicCmpXchg(pointer, value, op.in(first + 1, type), alignment,
                                            in_order, in_order, scope);
    mark_as_poll(*exchange);
    return to.CreateExtractValue(exchange, 0);
  }
  const std::array operations = {AtomicRMWInst::And,
                                 AtomicRMWInst::Or,
                                 AtomicRMWInst::Xor,
                                 AtomicRMWInst::Xchg,
                                 AtomicRMWInst::Add,
                                 AtomicRMWInst::UIncWrap,
                                 AtomicRMWInst::UDecWrap,
                                 type.is_signed() ? AtomicRMWInst::Min : AtomicRMWInst::UMin,
                                 type.is_signed() ? AtomicRMWInst::Max : AtomicRMWInst::UMax};
  const unsigned chosen =
      op.take_one({"and", "or", "xor", "exch", "add", "inc", "dec", "min", "max"});
  AtomicRMWInst* change =
      to.CreateAtomicRMW(operations.at(chosen), pointer, value, alignment, in_order, scope);
  mark_as_poll(*change);
  return change;
}

void apply_atomic(Instruction& op) {
  const std::size_t address = op.name() == "atom" ? 1 : 0;
  const Semantics semantics(op);
  skip_cache_hints(op);
  const DataType type = op.take_type();
  const auto [pointer, space] = op.writer().address(op.operand(address), op.take_space());
  semantics.note_release(op);
  op.note_access(
      pointer, space, op.number(type.bits() / 8), type.bits() / 8,
      simt::MemoryAccess::reads | simt::MemoryAccess::writes | simt::MemoryAccess::atomic);
  Value* old = change_atomically(op, type, pointer, space, address + 1);
  if (address == 0) return;
  op.out(old);
  Semantics::note_acquire(op, pointer);
}

void order_memory(Instruction& op) {
  Semantics semantics(op);
  semantics.releases |= !semantics.is_atomic;
  semantics.note_release(op);
  mark_as_poll(*op.builder().CreateFence(in_order));
}

void use_mbarrier(Instruction& op) {
  enum Action : std::uint8_t { start, end, count, arrive, leave, test, try_to_wait };
  Builder& to = op.builder();
  const unsigned action = op.take_one(
      {"init", "inval", "pending_count", "arrive", "arrive_drop", "test_wait", "try_wait"});
  op.skip({"b64", "noComplete", "release", "acquire", "relaxed", "cta"});
  if (action == count)
    return op.out(op.compute("kjit_mbarrier_pending", to.getInt32Ty(), {op.in(1, u64)}));
  const auto [barrier, space] =
      op.writer().address(op.operand(action <= end ? 0 : 1), op.take_space());
  if (action == start) {
    op.note_access(barrier, space, op.number(8), 8, simt::MemoryAccess::writes);
    op.call("kjit_mbarrier_init", nullptr, {barrier, op.in(1, u32)});
  } else if (action == arrive || action == leave) {
    op.note_access(barrier, space, op.number(8), 8,
                   simt::MemoryAccess::reads | simt::MemoryAccess::atomic);
    op.out(op.call(
        "kjit_mbarrier_arrive", to.getInt64Ty(),
        {barrier, op.count() > 2 ? op.in(2, u32) : op.number(1), op.number(action == leave)}));
  } else if (action != end) {
    Value* phase = op.take("parity")
                       ? op.in(2, u32)
                       : to.CreateTrunc(to.CreateLShr(op.in(2, u64), 63), to.getInt32Ty());
    op.set_word(0, to.CreateLoad(to.getInt64Ty(), barrier));
    op.wait(simt::Wait::poll, nullptr);
    op.out(to.CreateIsNotNull(op.call("kjit_mbarrier_test", to.getInt32Ty(), {barrier, phase})));
  }
}

}  // namespace

const Translations& atomic_instructions() {
  static const Translations all = {{"atom", apply_atomic},
                                   {"red", apply_atomic},
                                   {"membar", order_memory},
                                   {"fence", order_memory},
                                   {"mbarrier", use_mbarrier}};
  return all;
}

}  // namespace kjit::ptx
