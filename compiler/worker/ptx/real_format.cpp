#include "compiler/worker/ptx/real_format.hpp"

#include <cmath>

namespace kjit::ptx {

Type* RealFormat::working_type() const {
  return is_double() ? op_->builder().getDoubleTy() : op_->builder().getFloatTy();
}

int RealFormat::fraction_bits() const {
  if (type_.kind == DataType::brain) return 7;
  return type_ == f64 ? 52 : type_ == f32 ? 23 : 10;
}

int RealFormat::largest_exponent() const {
  return type_ == f64 ? 1023 : type_.lane() == DataType{DataType::real, 16} ? 15 : 127;
}

Value* RealFormat::largest() const {
  return constant(std::ldexp(2 - std::ldexp(1, -fraction_bits()), largest_exponent()));
}

Value* RealFormat::flushed(Value* value) const {
  if (!flushes_) return value;
  return op_->compute(is_double() ? "kjit_flush_double" : "kjit_flush", working_type(),
                      {value, constant(std::ldexp(1, 1 - largest_exponent()))});
}

Value* RealFormat::decode(Value* stored, unsigned lane) const {
  Builder& to = op_->builder();
  if (type_.width != 16) return flushed(to.CreateBitCast(stored, working_type()));
  Value* bits =
      to.CreateAnd(to.CreateLShr(to.CreateZExt(stored, to.getInt32Ty()), 16UL * lane), 0xffff);
  return flushed(type_.kind == DataType::brain
                     ? to.CreateBitCast(to.CreateShl(bits, 16), to.getFloatTy())
                     : op_->compute("kjit_decode_half", to.getFloatTy(), {bits}));
}

Value* RealFormat::encode(llvm::ArrayRef<Value*> lanes) const {
  Builder& to = op_->builder();
  if (is_double()) return flushed(lanes[0]);
  if (type_.width == 32) return op_->compute(quiet_native, to.getFloatTy(), {flushed(lanes[0])});
  Value* packed = to.getInt32(0);
  for (Value* lane : llvm::reverse(lanes)) {
    Value* bits =
        op_->compute(type_.kind == DataType::brain ? "kjit_encode_bfloat16" : "kjit_encode_half",
                     to.getInt32Ty(), {flushed(lane)});
    packed = to.CreateOr(bits, to.CreateShl(packed, 16));
  }
  return to.CreateTrunc(packed, to.getIntNTy(type_.bits()));
}

Value* RealFormat::encode_with_payload(Value* value) const {
  Builder& to = op_->builder();
  if (type_.width != 16) return flushed(value);
  Value* bits = to.CreateBitCast(value, to.getInt32Ty());
  Value* nan = to.CreateLShr(bits, 16);
  if (type_.kind != DataType::brain)
    nan = to.CreateOr(to.CreateAnd(nan, 0xfc00), to.CreateAnd(to.CreateLShr(bits, 13), 0x3ff));
  return to.CreateSelect(to.CreateFCmpUNO(value, value), to.CreateTrunc(nan, to.getInt16Ty()),
                         encode({value}));
}

Value* RealFormat::round(Value* exact, simt::Rounding rounding) const {
  return op_->compute("kjit_round", working_type(),
                      {exact, op_->number(fraction_bits()), op_->number(largest_exponent()),
                       op_->number(rounding), op_->number(flushes_)});
}

Value* RealFormat::fused(Value* a, Value* b, Value* c, simt::Rounding rounding) const {
  Builder& to = op_->builder();
  if (is_double()) {
    return op_->compute("kjit_round_double", to.getDoubleTy(),
                        {op_->number(simt::Arithmetic::fma), op_->number(rounding), a, b, c});
  }
  return round(op_->compute("kjit_fma_to_odd", to.getDoubleTy(), {a, b, c, op_->number(rounding)}),
               rounding);
}

Value* RealFormat::clamped(Value* value, bool saturates, bool is_rectified) const {
  Builder& to = op_->builder();
  Value* zero = constant(0);
  if (is_rectified) return to.CreateSelect(to.CreateFCmpUGT(value, zero), value, zero);
  if (!saturates) return value;
  value = to.CreateSelect(to.CreateFCmpOGT(value, zero), value, zero);
  return to.CreateSelect(to.CreateFCmpOLT(value, constant(1)), value, constant(1));
}

std::optional<simt::Rounding> take_rounding(Instruction& op) {
  const std::optional<unsigned> position = op.take_any({"rn", "rz", "rm", "rp", "rna"});
  return position ? std::optional(static_cast<simt::Rounding>(*position)) : std::nullopt;
}

}  // namespace kjit::ptx
