// Logic, shifts and bit fields.

#include "compiler/worker/ptx/instruction.hpp"

namespace kjit::ptx {
namespace {

using llvm::Intrinsic::ID;

template <llvm::Instruction::BinaryOps Opcode>
void combine_bits(Instruction& op) {
  const DataType type = op.take_integer_type();
  op.out(op.builder().CreateBinOp(Opcode, op.in(1, type), op.in(2, type)));
}

void invert(Instruction& op) {
  Value* value = op.in(1, op.take_integer_type());
  op.out(op.name() == "not" ? op.builder().CreateNot(value) : op.builder().CreateIsNull(value));
}

void apply_truth_table(Instruction& op) {
  Builder& to = op.builder();
  op.take_integer_type();
  Value* result = to.getInt32(0);
  for (unsigned row = 0; row < 8; ++row) {
    if ((op.constant(4) >> row & 1) == 0) continue;
    Value* term = to.getInt32(~0U);
    for (unsigned i = 0; i < 3; ++i) {
      Value* input = op.in(1 + i, u32);
      term = to.CreateAnd((row >> (2 - i) & 1) != 0 ? input : to.CreateNot(input), term);
    }
    result = to.CreateOr(term, result);
  }
  op.out(result);
}

/// A distance beyond the width shifts everything out.
void shift(Instruction& op) {
  Builder& to = op.builder();
  const DataType type = op.take_integer_type();
  Value* value = op.in(1, type);
  Value* distance = op.in(2, u32);
  Value* is_within = to.CreateICmpULT(distance, op.number(type.width));
  distance = to.CreateZExtOrTrunc(to.CreateSelect(is_within, distance, op.number(type.width - 1)),
                                  value->getType());
  if (op.name() == "shr" && type.is_signed()) return op.out(to.CreateAShr(value, distance));
  op.out(to.CreateSelect(
      is_within,
      op.name() == "shl" ? to.CreateShl(value, distance) : to.CreateLShr(value, distance),
      to.getIntN(type.width, 0)));
}

/// A count of bits from 0 to 32, by the instruction's `.clamp` or `.wrap`.
Value* limited(Instruction& op, Value* count, bool wraps) {
  Builder& to = op.builder();
  return wraps ? to.CreateAnd(count, 31)
               : to.CreateBinaryIntrinsic(llvm::Intrinsic::umin, count, to.getInt32(32));
}

void shift_pair(Instruction& op) {
  Builder& to = op.builder();
  op.take_integer_type();
  const bool goes_left = op.take_one({"r", "l"}) == 1;
  const auto wide = [&](Value* value) { return to.CreateZExt(value, to.getInt64Ty()); };
  Value* distance = wide(limited(op, op.in(3, u32), op.take_one({"clamp", "wrap"}) == 1));
  Value* both = to.CreateOr(to.CreateShl(wide(op.in(2, u32)), 32), wide(op.in(1, u32)));
  op.out(to.CreateTrunc(
      goes_left ? to.CreateLShr(to.CreateShl(both, distance), 32) : to.CreateLShr(both, distance),
      to.getInt32Ty()));
}

Value* leading_zeros(Builder& to, Value* value) {
  return to.CreateZExtOrTrunc(to.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, value, to.getFalse()),
                              to.getInt32Ty());
}

void count_leading_zeros(Instruction& op) {
  op.out(leading_zeros(op.builder(), op.in(1, op.take_integer_type())));
}

template <ID Intrinsic>
void apply_to_bits(Instruction& op) {
  op.out(op.builder().CreateUnaryIntrinsic(Intrinsic, op.in(1, op.take_integer_type())));
}

void find_highest_bit(Instruction& op) {
  Builder& to = op.builder();
  const DataType type = op.take_integer_type();
  Value* value = op.in(1, type);
  if (type.is_signed()) value = to.CreateXor(value, to.CreateAShr(value, type.width - 1));
  Value* zeros = leading_zeros(to, value);
  op.out(to.CreateSelect(
      to.CreateIsNull(value), op.number(~0U),
      op.take("shiftamt") ? zeros : to.CreateSub(op.number(type.width - 1), zeros)));
}

Value* as_word(Instruction& op, std::size_t index, DataType type) {
  return op.builder().CreateZExt(op.in(index, type), op.builder().getInt64Ty());
}

void extract_field(Instruction& op) {
  const DataType type = op.take_integer_type();
  op.out(op.compute("kjit_extract_field", op.builder().getInt64Ty(),
                    {as_word(op, 1, type), op.in(2, u32), op.in(3, u32), op.number(type.width),
                     op.number(type.is_signed())}));
}

void insert_field(Instruction& op) {
  const DataType type = op.take_integer_type();
  op.out(op.compute("kjit_insert_field", op.builder().getInt64Ty(),
                    {as_word(op, 1, type), as_word(op, 2, type), op.in(3, u32), op.in(4, u32)}));
}

void extend_field(Instruction& op) {
  const DataType type = op.take_integer_type();
  Value* length = limited(op, op.in(2, u32), op.take_one({"clamp", "wrap"}) == 1);
  op.out(op.compute(
      "kjit_extract_field", op.builder().getInt64Ty(),
      {as_word(op, 1, type), op.number(0), length, op.number(32), op.number(type.is_signed())}));
}

void make_mask(Instruction& op) {
  Builder& to = op.builder();
  op.take_integer_type();
  const bool wraps = op.take_one({"clamp", "wrap"}) == 1;
  op.out(op.compute("kjit_insert_field", to.getInt64Ty(),
                    {to.getInt64(~0UL), to.getInt64(0), limited(op, op.in(1, u32), wraps),
                     limited(op, op.in(2, u32), wraps)}));
}

void find_set_bit(Instruction& op) {
  op.take_integer_type();
  op.out(op.compute("kjit_find_set_bit", op.builder().getInt32Ty(),
                    {op.in(1, u32), op.in(2, u32), op.in(3, u32)}));
}

void permute_bytes(Instruction& op) {
  Builder& to = op.builder();
  op.take_integer_type();
  Value* selectors = op.in(3, u32);
  // Each mode chooses among four selectors by two bits.
  constexpr std::array<std::uint64_t, 6> of_mode = {0x6543'5432'4321'3210, 0x0123'7012'6701'5670,
                                                    0x3333'2222'1111'0000, 0x3333'3222'3211'3210,
                                                    0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
  if (const auto mode = op.take_any({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})) {
    Value* place = to.CreateZExt(to.CreateShl(to.CreateAnd(selectors, 3), 4), to.getInt64Ty());
    selectors =
        to.CreateTrunc(to.CreateLShr(to.getInt64(of_mode.at(*mode)), place), to.getInt32Ty());
  }
  op.out(op.compute("kjit_permute", to.getInt32Ty(), {op.in(1, u32), op.in(2, u32), selectors}));
}

}  // namespace

const Translations& bit_instructions() {
  static const Translations all = {{"and", combine_bits<llvm::Instruction::And>},
                                   {"or", combine_bits<llvm::Instruction::Or>},
                                   {"xor", combine_bits<llvm::Instruction::Xor>},
                                   {"not", invert},
                                   {"cnot", invert},
                                   {"lop3", apply_truth_table},
                                   {"shl", shift},
                                   {"shr", shift},
                                   {"shf", shift_pair},
                                   {"clz", count_leading_zeros},
                                   {"popc", apply_to_bits<llvm::Intrinsic::ctpop>},
                                   {"brev", apply_to_bits<llvm::Intrinsic::bitreverse>},
                                   {"bfind", find_highest_bit},
                                   {"bfe", extract_field},
                                   {"bfi", insert_field},
                                   {"szext", extend_field},
                                   {"bmsk", make_mask},
                                   {"fns", find_set_bit},
                                   {"prmt", permute_bytes}};
  return all;
}

}  // namespace kjit::ptx
