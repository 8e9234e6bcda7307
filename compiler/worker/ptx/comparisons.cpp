#include "compiler/worker/ptx/comparisons.hpp"

#include "compiler/worker/ptx/real_format.hpp"

namespace kjit::ptx {
namespace {

using llvm::CmpInst;

/// The outcome for each lane. For a single lane, the second is that of the opposite comparison.
std::array<Value*, 2> compare(Instruction& op, DataType type) {
  Builder& to = op.builder();
  const CmpInst::Predicate relation = take_relation(op, type);
  const RealFormat format(op, type, op.take("ftz"));
  const auto of_lane = [&](unsigned lane) {
    return type.is_real() ? to.CreateFCmp(relation, format.in(1, lane), format.in(2, lane))
                          : to.CreateICmp(relation, op.in(1, type), op.in(2, type));
  };
  Value* first = of_lane(0);
  std::array outcomes = {first, type.lanes == 2 ? of_lane(1) : to.CreateNot(first)};
  constexpr std::array joins = {llvm::Instruction::And, llvm::Instruction::Or,
                                llvm::Instruction::Xor};
  if (const std::optional<unsigned> join = op.take_any({"and", "or", "xor"})) {
    for (Value*& each : outcomes) each = to.CreateBinOp(joins.at(*join), each, op.in(3, pred));
  }
  return outcomes;
}

void set_predicate(Instruction& op) {
  const auto [first, second] = compare(op, op.take_type());
  op.out(first, false, second);
}

void set_number(Instruction& op) {
  Builder& to = op.builder();
  const DataType result = op.take_type();
  const DataType type = op.take_type();
  const std::array<Value*, 2> outcomes = compare(op, type);
  const unsigned width = result.bits() / type.lanes;
  const std::uint64_t truth = !result.is_real() ? (std::uint64_t{1} << (width % 64)) - 1
                              : result == f32   ? 0x3f80'0000
                              : result.kind == DataType::brain ? 0x3f80
                                                               : 0x3c00;
  Value* packed = to.getInt64(0);
  for (unsigned lane = 0; lane < type.lanes; ++lane) {
    packed = to.CreateOr(
        to.CreateSelect(outcomes.at(lane), to.getInt64(truth << (width * lane)), to.getInt64(0)),
        packed);
  }
  op.out(packed);
}

void select_by_predicate(Instruction& op) {
  const DataType type = op.take_type();
  op.out(op.builder().CreateSelect(op.in(3, pred), op.in(1, type), op.in(2, type)));
}

void select_by_sign(Instruction& op) {
  Builder& to = op.builder();
  const DataType type = op.take_type();
  const DataType tested = op.take_type();
  const RealFormat format(op, tested, op.take("ftz"));
  Value* is_first = tested.is_real() ? to.CreateFCmpOGE(format.in(3), format.constant(0))
                                     : to.CreateIsNotNeg(op.in(3, tested));
  op.out(to.CreateSelect(is_first, op.in(1, type), op.in(2, type)));
}

}  // namespace

CmpInst::Predicate take_relation(Instruction& op, DataType type) {
  if (type.is_real()) {  // In LLVM's order.
    return static_cast<CmpInst::Predicate>(
        CmpInst::FCMP_OEQ + op.take_one({"eq", "gt", "ge", "lt", "le", "ne", "num", "nan", "equ",
                                         "gtu", "geu", "ltu", "leu", "neu"}));
  }
  const auto relation = static_cast<CmpInst::Predicate>(
      CmpInst::ICMP_EQ + op.take_one({"eq", "ne", "hi", "hs", "lo", "ls", "gt", "ge", "lt", "le"}));
  return CmpInst::isSigned(relation) && !type.is_signed() ? CmpInst::getUnsignedPredicate(relation)
                                                          : relation;
}

const Translations& comparison_instructions() {
  static const Translations all = {{"setp", set_predicate},
                                   {"set", set_number},
                                   {"selp", select_by_predicate},
                                   {"slct", select_by_sign}};
  return all;
}

}  // namespace kjit::ptx
