#pragma once

#include "compiler/worker/ptx/instruction.hpp"

namespace kjit::ptx {

/// Gives a float that was computed the one NaN that a GPU makes.
inline constexpr const char* quiet_native = "kjit_quiet";

/// One lane of a floating-point type. Its values are worked on as floats, or as doubles for f64.
class RealFormat {
 public:
  /// With `flushes`, subnormal numbers count as zeros.
  RealFormat(Instruction& op, DataType type, bool flushes)
      : op_(&op), type_(type), flushes_(flushes) {}

  DataType type() const { return type_; }
  bool flushes() const { return flushes_; }
  bool is_double() const { return type_ == f64; }
  Type* working_type() const;
  Value* constant(double value) const { return llvm::ConstantFP::get(working_type(), value); }

  Value* in(std::size_t index, unsigned lane = 0) const {
    return decode(op_->in(index, type_), lane);
  }
  Value* decode(Value* stored, unsigned lane = 0) const;
  /// Packs values that the format holds exactly, the first in the low bits.
  Value* encode(llvm::ArrayRef<Value*> lanes) const;

  /// The same for one value, whose NaN keeps as much of its payload as fits.
  Value* encode_with_payload(Value* value) const;

  /// `exact` is a double that is exact, or else rounded to an odd last bit. Not for f64.
  Value* round(Value* exact, simt::Rounding rounding) const;
  /// a * b + c, with one rounding.
  Value* fused(Value* a, Value* b, Value* c, simt::Rounding rounding) const;
  Value* flushed(Value* value) const;
  /// Applies the instruction's `.sat` or `.relu`, which are given as found.
  Value* clamped(Value* value, bool saturates, bool is_rectified) const;
  Value* largest() const;

 private:
  int fraction_bits() const;
  int largest_exponent() const;

  Instruction* op_;
  DataType type_;
  bool flushes_;
};

/// Nothing if the instruction names none.
std::optional<simt::Rounding> take_rounding(Instruction& op);

}  // namespace kjit::ptx
