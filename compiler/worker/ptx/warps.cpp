// Barriers, and what the lanes of a warp do together.

#include "compiler/worker/ptx/instruction.hpp"

namespace kjit::ptx {
namespace {

using simt::Wait;

void meet_at_barrier(Instruction& op) {
  if (op.take("warp")) {
    op.take_one({"sync"});
    return op.wait(Wait::warp_barrier, op.in(0, u32));
  }
  enum Action : std::uint8_t { sync, arrive, reduce };
  if (op.take_any({"cta", "cluster"}) == 1U) op.refuse();
  const unsigned action = op.take_one({"sync", "arrive", "red"});
  unsigned detail = op.take("aligned") || op.name() == "bar" ? simt::aligned : 0U;
  const std::size_t first = action == reduce ? 1 : 0;
  const bool has_count = op.count() > 1 + (2 * first);
  const Operand& number = op.operand(first);
  if (action == sync && !has_count && number.kind == Operand::Kind::number &&
      number.number.bits == 0)
    return ir::mark_barrier(op.builder(), op.writer().site(), detail);

  if (action == arrive) detail |= simt::only_arrives;
  if (action == reduce) detail |= simt::counts << op.take_one({"popc", "and", "or"});
  op.set_word(0, op.in(first, u32));
  op.set_word(1, has_count ? op.in(first + 1, u32) : op.number(0));
  op.set_word(2, action == reduce ? op.in(op.count() - 1, pred) : op.number(0));
  op.set_word(3, op.number(0));
  op.wait(Wait::barrier, nullptr, detail);
  if (action == reduce) op.out(op.word(0, op.take_integer_type()));
}

/// PTX for GPUs before Volta has forms with no mask, for the lanes that happen to be there.
Value* mask_at(Instruction& op, std::size_t index) {
  if (op.take("sync")) return op.in(index, u32);
  op.wait(Wait::active_mask, nullptr);
  return op.word(0, u32);
}

void shuffle(Instruction& op) {
  op.take_one({"b32"});
  const unsigned mode = op.take_one({"up", "down", "bfly", "idx"});
  Value* mask = mask_at(op, 4);
  Value* value = op.call(ir::shuffle_native, op.builder().getInt32Ty(),
                         {op.in(1, u32), op.in(2, u32), op.in(3, u32), mask, op.number(mode),
                          op.writer().site(), op.number(0)});
  op.out(value, false, op.word(1, pred));
}

void vote(Instruction& op) {
  const unsigned mode = op.take_one({"all", "any", "uni", "ballot"});
  Value* mask = mask_at(op, 2);
  op.set_word(0, op.in(1, pred));
  op.wait(Wait::vote, mask, mode);
  op.out(op.word(0, op.take_integer_type()));
}

void match(Instruction& op) {
  const unsigned needs_all = op.take_one({"any", "all"});
  Value* mask = mask_at(op, 2);
  op.set_word(0, op.in(1, op.take_integer_type()));
  op.wait(Wait::match, mask, needs_all);
  Value* lanes = op.word(0, u32);
  op.out(lanes, false, op.builder().CreateIsNotNull(lanes));
}

void reduce_lanes(Instruction& op) {
  using simt::Reduce;
  const DataType type = op.take_integer_type();
  const std::array operations = {Reduce::add,
                                 type.is_signed() ? Reduce::min : Reduce::unsigned_min,
                                 type.is_signed() ? Reduce::max : Reduce::unsigned_max,
                                 Reduce::bit_and,
                                 Reduce::bit_or,
                                 Reduce::bit_xor};
  const Reduce operation = operations.at(op.take_one({"add", "min", "max", "and", "or", "xor"}));
  Value* mask = mask_at(op, 2);
  op.set_word(0, op.in(1, u32));
  op.wait(Wait::reduce, mask, static_cast<unsigned>(operation));
  op.out(op.word(0, u32));
}

void find_active_lanes(Instruction& op) {
  op.take_one({"b32"});
  op.out(mask_at(op, 1));
}

}  // namespace

const Translations& warp_instructions() {
  static const Translations all = {{"bar", meet_at_barrier},
                                   {"barrier", meet_at_barrier},
                                   {"shfl", shuffle},
                                   {"vote", vote},
                                   {"match", match},
                                   {"redux", reduce_lanes},
                                   {"activemask", find_active_lanes}};
  return all;
}

}  // namespace kjit::ptx
