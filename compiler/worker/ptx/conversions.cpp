// `mov` and `cvt`.

#include "compiler/worker/ptx/conversions.hpp"

#include "compiler/worker/ptx/real_format.hpp"

namespace kjit::ptx {
namespace {

void move_value(Instruction& op) { op.out(op.in(1, op.take_type())); }

/// Applies the instruction's `.rni` or the like, if it has one.
Value* to_whole_number(Instruction& op, Value* value) {
  constexpr std::array functions = {llvm::Intrinsic::rint, llvm::Intrinsic::trunc,
                                    llvm::Intrinsic::floor, llvm::Intrinsic::ceil};
  const std::optional<unsigned> mode = op.take_any({"rni", "rzi", "rmi", "rpi"});
  return mode ? op.builder().CreateUnaryIntrinsic(functions.at(*mode), value) : value;
}

void real_to_integer(Instruction& op, DataType result, DataType type) {
  Builder& to = op.builder();
  op.take("sat");
  Value* value = to_whole_number(op, RealFormat(op, type, op.take("ftz")).in(1));
  Value* whole = to.CreateIntrinsic(
      result.is_signed() ? llvm::Intrinsic::fptosi_sat : llvm::Intrinsic::fptoui_sat,
      {to.getIntNTy(result.width), value->getType()}, {value});
  if (type == f64 || result.width == 64) {
    whole = to.CreateSelect(to.CreateFCmpUNO(value, value),
                            to.getInt(llvm::APInt::getSignMask(result.width)), whole);
  }
  op.out(whole, result.is_signed());
}

void integer_to_real(Instruction& op, DataType result, DataType type) {
  Builder& to = op.builder();
  op.take("ftz");
  const RealFormat format(op, result, false);
  const simt::Rounding rounding = take_rounding(op).value_or(simt::Rounding::nearest);
  Value* value = op.in(1, type);
  if (rounding == simt::Rounding::nearest && result.width > 16) {
    value = type.is_signed() ? to.CreateSIToFP(value, format.working_type())
                             : to.CreateUIToFP(value, format.working_type());
  } else {
    value = op.compute(
        "kjit_from_integer", to.getDoubleTy(),
        {to.CreateIntCast(value, to.getInt64Ty(), type.is_signed()), op.number(type.is_signed()),
         op.number(rounding), op.number(!format.is_double())});
    if (!format.is_double()) value = format.round(value, rounding);
  }
  op.out(format.encode({format.clamped(value, op.take("sat"), false)}));
}

void real_to_real(Instruction& op, DataType result, DataType type) {
  Builder& to = op.builder();
  const bool flushes = op.take("ftz");
  const RealFormat from(op, type, flushes && type == f32 && result.width != 16);
  const RealFormat format(op, result, flushes && result == f32);
  const simt::Rounding rounding = take_rounding(op).value_or(simt::Rounding::nearest);
  const bool saturates = op.take("sat");
  const bool is_rectified = op.take("relu");
  const bool stays_finite = op.take("satfinite");
  llvm::SmallVector<Value*> lanes;
  for (unsigned lane = 0; lane < result.lanes; ++lane) {
    Value* value = to_whole_number(op, from.in(result.lanes - lane));
    if (result == type || format.is_double() ||
        (result == f32 && rounding == simt::Rounding::nearest)) {
      value = to.CreateFPCast(value, format.working_type());
    } else {
      value = format.round(to.CreateFPExt(value, to.getDoubleTy()), rounding);
    }
    if (stays_finite) {
      Value* size = to.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
      value = to.CreateSelect(to.CreateFCmpOGT(size, format.largest()),
                              to.CreateCopySign(format.largest(), value), value);
    }
    lanes.push_back(format.clamped(value, saturates, is_rectified));
  }
  if (result.kind == DataType::tensor_float) {
    Value* given = from.in(1);
    Value* cut = to.CreateAnd(to.CreateBitCast(given, to.getInt32Ty()), ~0x1fffU);
    return op.out(to.CreateSelect(to.CreateFCmpUNO(given, given), cut,
                                  to.CreateBitCast(lanes[0], to.getInt32Ty())));
  }
  op.out(type == f64 || type.kind == DataType::brain ? format.encode_with_payload(lanes[0])
                                                     : format.encode(lanes));
}

void pack_saturated(Instruction& op) {
  Builder& to = op.builder();
  op.take_one({"sat"});
  const DataType piece = op.take_integer_type();
  const DataType type = op.take_integer_type();
  Value* packed = op.has_type() ? to.CreateZExt(op.in(3, op.take_integer_type()), to.getInt64Ty())
                                : to.getInt64(0);
  for (const std::size_t index : {1U, 2U}) {
    Value* bits = to.CreateTrunc(saturated(to, op.in(index, type), type.is_signed(), piece),
                                 to.getIntNTy(piece.width));
    packed = to.CreateOr(to.CreateShl(packed, piece.width), to.CreateZExt(bits, to.getInt64Ty()));
  }
  op.out(to.CreateTrunc(packed, to.getInt32Ty()));
}

void convert_value(Instruction& op) {
  if (op.take("pack")) return pack_saturated(op);
  const DataType result = op.take_type();
  const DataType type = op.take_type();
  if (type.lanes != 1 || type.width > 64 || result.width > 64) op.refuse();
  if (type.is_real()) return (result.is_real() ? real_to_real : real_to_integer)(op, result, type);
  if (result.is_real()) return integer_to_real(op, result, type);
  Value* value = op.in(1, type);
  if (op.take("sat")) value = saturated(op.builder(), value, type.is_signed(), result);
  op.out(op.builder().CreateIntCast(value, op.builder().getIntNTy(result.width), type.is_signed()),
         result.is_signed());
}

}  // namespace

Value* saturated(Builder& to, Value* value, bool is_signed, DataType range) {
  using llvm::APInt;
  const unsigned bits = value->getType()->getIntegerBitWidth();
  const APInt most =
      range.is_signed() ? APInt::getSignedMaxValue(range.width) : APInt::getMaxValue(range.width);
  if (most.getActiveBits() < bits - (is_signed ? 1 : 0)) {
    value = to.CreateBinaryIntrinsic(is_signed ? llvm::Intrinsic::smin : llvm::Intrinsic::umin,
                                     value, to.getInt(most.zextOrTrunc(bits)));
  }
  if (!is_signed || (range.is_signed() && range.width >= bits)) return value;
  return to.CreateBinaryIntrinsic(
      llvm::Intrinsic::smax, value,
      to.getInt(range.is_signed() ? APInt::getSignedMinValue(range.width).sext(bits)
                                  : APInt::getZero(bits)));
}

const Translations& conversion_instructions() {
  static const Translations all = {{"mov", move_value}, {"cvt", convert_value}};
  return all;
}

}  // namespace kjit::ptx
