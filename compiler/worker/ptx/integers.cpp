// Integer arithmetic.

#include "compiler/worker/ptx/instruction.hpp"

namespace kjit::ptx {
namespace {

namespace Intrinsic = llvm::Intrinsic;

/// Adds or subtracts, with the instruction's `.sat`, `.cc`, and carry if its name ends in `c`.
Value* sum_of(Instruction& op, Value* a, Value* b, bool subtracts) {
  Builder& to = op.builder();
  if (op.take("sat"))
    return to.CreateBinaryIntrinsic(subtracts ? Intrinsic::ssub_sat : Intrinsic::sadd_sat, a, b);
  const bool sets_carry = op.take("cc");
  const bool takes_carry = op.name().ends_with('c');
  if (!sets_carry && !takes_carry) return subtracts ? to.CreateSub(a, b) : to.CreateAdd(a, b);
  // A GPU subtracts by adding the complement, so its flag is then set if there is no borrow.
  // NVIDIA's 128-bit division relies on that.
  const unsigned bits = a->getType()->getIntegerBitWidth();
  Type* wide = to.getIntNTy(sets_carry ? 2 * bits : bits);
  Value* carry = to.getInt8(subtracts ? 1 : 0);
  if (takes_carry) carry = to.CreateLoad(to.getInt8Ty(), op.writer().carry_flag());
  Value* sum = to.CreateAdd(
      to.CreateAdd(to.CreateZExt(a, wide), to.CreateZExt(subtracts ? to.CreateNot(b) : b, wide)),
      to.CreateZExt(carry, wide));
  if (sets_carry) {
    to.CreateStore(to.CreateZExt(to.CreateIsNotNull(to.CreateLShr(sum, bits)), to.getInt8Ty()),
                   op.writer().carry_flag());
  }
  return to.CreateTrunc(sum, a->getType());
}

void add_integers(Instruction& op) {
  const DataType type = op.take_integer_type();
  op.out(sum_of(op, op.in(1, type), op.in(2, type), op.name().starts_with("sub")));
}

void multiply_integers(Instruction& op) {
  Builder& to = op.builder();
  enum Part : std::uint8_t { low, high, whole };
  const DataType type = op.take_integer_type();
  const unsigned part = op.take_any({"lo", "hi", "wide"}).value_or(low);
  const bool has_24_bits = op.name().ends_with("24");
  const auto factor = [&](std::size_t index) {
    Value* value = op.in(index, type);
    if (has_24_bits) value = to.CreateTrunc(value, to.getIntNTy(24));
    return to.CreateIntCast(value, to.getIntNTy(part == low ? type.width : 2 * type.width),
                            type.is_signed());
  };
  Value* product = to.CreateMul(factor(1), factor(2));
  if (part == high) {
    product = to.CreateTrunc(to.CreateLShr(product, has_24_bits ? 16 : type.width),
                             to.getIntNTy(type.width));
  }
  if (op.name().starts_with("mad"))
    product = sum_of(op, product, op.in(3, part == whole ? type.wide() : type), false);
  op.out(product);
}

/// Neither traps. A divisor of 0 gives all ones, as on a GPU.
void divide_integers(Instruction& op) {
  Builder& to = op.builder();
  const DataType type = op.take_integer_type();
  const bool gives_remainder = op.name() == "rem";
  Value* dividend = op.in(1, type);
  Value* divisor = op.in(2, type);
  Value* all_ones = llvm::Constant::getAllOnesValue(divisor->getType());
  Value* is_zero = to.CreateIsNull(divisor);
  Value* negates = type.is_signed() ? to.CreateICmpEQ(divisor, all_ones) : to.getFalse();
  divisor = to.CreateSelect(to.CreateOr(is_zero, negates), to.getIntN(type.width, 1), divisor);
  dividend = to.CreateSelect(negates, to.CreateNeg(dividend), dividend);
  using Binary = llvm::Instruction;
  const auto opcode = type.is_signed() ? (gives_remainder ? Binary::SRem : Binary::SDiv)
                                       : (gives_remainder ? Binary::URem : Binary::UDiv);
  op.out(to.CreateSelect(is_zero, all_ones, to.CreateBinOp(opcode, dividend, divisor)));
}

Value* extreme_of(Instruction& op, DataType type, bool is_least) {
  const auto id = type.is_signed() ? (is_least ? Intrinsic::smin : Intrinsic::smax)
                                   : (is_least ? Intrinsic::umin : Intrinsic::umax);
  return op.builder().CreateBinaryIntrinsic(id, op.in(1, type), op.in(2, type));
}

void choose_integer(Instruction& op) {
  op.out(extreme_of(op, op.take_integer_type(), op.name() == "min"));
}

void add_distance(Instruction& op) {
  const DataType type = op.take_integer_type();
  Value* distance = op.builder().CreateSub(extreme_of(op, type, false), extreme_of(op, type, true));
  op.out(op.builder().CreateAdd(distance, op.in(3, type)));
}

void change_integer_sign(Instruction& op) {
  Builder& to = op.builder();
  Value* value = op.in(1, op.take_integer_type());
  op.out(op.name() == "neg" ? to.CreateNeg(value)
                            : to.CreateBinaryIntrinsic(Intrinsic::abs, value, to.getFalse()));
}

void add_dot_product(Instruction& op) {
  Builder& to = op.builder();
  const unsigned terms = op.name() == "dp4a" ? 4 : 2;
  const unsigned first_byte = terms == 2 ? 2 * op.take_one({"lo", "hi"}) : 0;
  const DataType a = op.take_integer_type();
  const DataType b = op.take_integer_type();
  const auto piece = [&](std::size_t index, DataType type, unsigned width, unsigned place) {
    Value* bits = to.CreateTrunc(to.CreateLShr(op.in(index, u32), std::uint64_t{width} * place),
                                 to.getIntNTy(width));
    return to.CreateIntCast(bits, to.getInt32Ty(), type.is_signed());
  };
  Value* sum = op.in(3, u32);
  for (unsigned i = 0; i < terms; ++i)
    sum =
        to.CreateAdd(sum, to.CreateMul(piece(1, a, 32 / terms, i), piece(2, b, 8, first_byte + i)));
  op.out(sum);
}

}  // namespace

const Translations& integer_instructions() {
  static const Translations all = {
      {"add", add_integers},        {"addc", add_integers},       {"sub", add_integers},
      {"subc", add_integers},       {"mul", multiply_integers},   {"mul24", multiply_integers},
      {"mad", multiply_integers},   {"mad24", multiply_integers}, {"madc", multiply_integers},
      {"div", divide_integers},     {"rem", divide_integers},     {"min", choose_integer},
      {"max", choose_integer},      {"sad", add_distance},        {"neg", change_integer_sign},
      {"abs", change_integer_sign}, {"dp4a", add_dot_product},    {"dp2a", add_dot_product}};
  return all;
}

}  // namespace kjit::ptx
