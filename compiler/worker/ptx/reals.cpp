// Floating-point arithmetic, in all four formats.

#include "compiler/worker/ptx/real_format.hpp"

namespace kjit::ptx {
namespace {

using simt::Arithmetic;
using simt::Rounding;

/// What the arithmetic instructions have in common.
class RealOperation {
 public:
  explicit RealOperation(Instruction& op)
      : op_(&op),
        format_(op, op.take_type(), op.take("ftz")),
        given_(take_rounding(op)),
        saturates_(op.take("sat")),
        is_rectified_(op.take("relu")) {
    if (format_.type().kind == DataType::tensor_float) op.refuse();
  }

  const RealFormat& format() const { return format_; }
  Rounding rounding() const { return given_.value_or(Rounding::nearest); }
  /// Whether the CPU's own instruction does it.
  bool is_native() const { return rounding() == Rounding::nearest && format_.type().width > 16; }

  /// The same for a product or a quotient. Where that is flushed, a GPU never rounds it up to the
  /// least normal number from a subnormal one.
  bool scales_natively() const {
    return is_native() && (!format_.flushes() || format_.is_double());
  }

  /// With no rounding given, a multiplication may be fused with an addition.
  Value* fusable(Value* result) const {
    if (auto* made = llvm::dyn_cast<llvm::Instruction>(result)) made->setHasAllowContract(!given_);
    return result;
  }

  /// A double has so many more bits that rounding twice does no harm here.
  Value* rounded(Arithmetic arithmetic, Value* a, Value* b) const {
    Builder& to = op_->builder();
    if (format_.is_double() && !is_native()) {
      return op_->compute("kjit_round_double", to.getDoubleTy(),
                          {op_->number(arithmetic), op_->number(rounding()), a, b, b});
    }
    const bool is_own = arithmetic == Arithmetic::square_root ? is_native() : scales_natively();
    if (!is_own) {
      a = to.CreateFPExt(a, to.getDoubleTy());
      b = to.CreateFPExt(b, to.getDoubleTy());
    }
    Value* result = arithmetic == Arithmetic::multiply ? fusable(to.CreateFMul(a, b))
                    : arithmetic == Arithmetic::divide
                        ? to.CreateFDiv(a, b)
                        : to.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a);
    return is_own ? result : format_.round(result, rounding());
  }

  /// `compute` gets the lane's operands.
  void each_lane(std::size_t arity,
                 llvm::function_ref<Value*(llvm::ArrayRef<Value*>)> compute) const {
    if (op_->count() != arity + 1) op_->refuse();
    llvm::SmallVector<Value*> lanes;
    for (unsigned lane = 0; lane < format_.type().lanes; ++lane) {
      llvm::SmallVector<Value*> operands;
      for (std::size_t i = 1; i <= arity; ++i) operands.push_back(format_.in(i, lane));
      lanes.push_back(format_.clamped(compute(operands), saturates_, is_rectified_));
    }
    op_->out(format_.encode(lanes));
  }

 private:
  Instruction* op_;
  RealFormat format_;
  std::optional<Rounding> given_;
  bool saturates_;
  bool is_rectified_;
};

void add_reals(Instruction& op) {
  Builder& to = op.builder();
  const RealOperation real(op);
  const bool subtracts = op.name() == "sub";
  real.each_lane(2, [&](auto x) {
    if (real.is_native())
      return real.fusable(subtracts ? to.CreateFSub(x[0], x[1]) : to.CreateFAdd(x[0], x[1]));
    return real.format().fused(x[1], real.format().constant(subtracts ? -1 : 1), x[0],
                               real.rounding());
  });
}

void multiply_reals(Instruction& op) {
  const RealOperation real(op);
  real.each_lane(2, [&](auto x) { return real.rounded(Arithmetic::multiply, x[0], x[1]); });
}

void multiply_and_add(Instruction& op) {
  const RealOperation real(op);
  real.each_lane(3, [&](auto x) -> Value* {
    if (!real.scales_natively()) return real.format().fused(x[0], x[1], x[2], real.rounding());
    return op.builder().CreateIntrinsic(llvm::Intrinsic::fma, {x[0]->getType()}, x);
  });
}

void divide_reals(Instruction& op) {
  const bool is_fast = op.take_any({"approx", "full"}) == 0U;
  const RealOperation real(op);
  real.each_lane(2, [&](auto x) {
    return is_fast ? op.compute("kjit_fast_divide", x[0]->getType(), x)
                   : real.rounded(Arithmetic::divide, x[0], x[1]);
  });
}

/// The approximate forms are computed in full, which is within their errors.
void take_root_or_reciprocal(Instruction& op) {
  op.take("approx");
  const RealOperation real(op);
  real.each_lane(1, [&](auto x) {
    Value* root = op.name() == "rcp" ? x[0] : real.rounded(Arithmetic::square_root, x[0], x[0]);
    return op.name() == "sqrt" ? root
                               : real.rounded(Arithmetic::divide, real.format().constant(1), root);
  });
}

void apply_function(Instruction& op) {
  static const std::map<std::string_view, const char*> in_c = {
      {"sin", "sinf"}, {"cos", "cosf"}, {"lg2", "log2f"}, {"ex2", "exp2f"}, {"tanh", "tanhf"}};
  Builder& to = op.builder();
  op.take_one({"approx"});
  const RealOperation real(op);
  if (real.format().is_double()) op.refuse();
  real.each_lane(1, [&](auto x) {
    Value* result = op.compute(in_c.at(op.name()), to.getFloatTy(), x);
    return real.is_native()
               ? result
               : real.format().round(to.CreateFPExt(result, to.getDoubleTy()), Rounding::nearest);
  });
}

void change_real_sign(Instruction& op) {
  Builder& to = op.builder();
  RealOperation(op).each_lane(1, [&](auto x) {
    return op.name() == "neg" ? to.CreateFNeg(x[0])
                              : to.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x[0]);
  });
}

void choose_real(Instruction& op) {
  const bool keeps_nan = op.take("NaN");
  const RealOperation real(op);
  real.each_lane(2, [&](auto x) {
    return op.compute(real.format().is_double() ? "kjit_choose_double" : "kjit_choose",
                      x[0]->getType(),
                      {x[0], x[1], op.number(op.name() == "min"), op.number(keeps_nan)});
  });
}

DataType take_float_or_double(Instruction& op) {
  const DataType type = op.take_type();
  if (type != f32 && type != f64) op.refuse();
  return type;
}

void copy_sign(Instruction& op) {
  const DataType type = take_float_or_double(op);
  op.out(op.builder().CreateCopySign(op.in(2, type), op.in(1, type)));
}

void test_class(Instruction& op) {
  // PTX counts the zeros as normal.
  const std::array classes = {
      llvm::fcFinite,   llvm::fcInf, ~llvm::fcNan, llvm::fcNan, llvm::fcNormal | llvm::fcZero,
      llvm::fcSubnormal};
  const unsigned test =
      op.take_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  op.out(op.builder().createIsFPClass(op.in(1, take_float_or_double(op)), classes.at(test)));
}

}  // namespace

const Translations& real_instructions() {
  static const Translations all = {{"add", add_reals},
                                   {"sub", add_reals},
                                   {"mul", multiply_reals},
                                   {"fma", multiply_and_add},
                                   {"mad", multiply_and_add},
                                   {"div", divide_reals},
                                   {"rcp", take_root_or_reciprocal},
                                   {"sqrt", take_root_or_reciprocal},
                                   {"rsqrt", take_root_or_reciprocal},
                                   {"sin", apply_function},
                                   {"cos", apply_function},
                                   {"lg2", apply_function},
                                   {"ex2", apply_function},
                                   {"tanh", apply_function},
                                   {"neg", change_real_sign},
                                   {"abs", change_real_sign},
                                   {"min", choose_real},
                                   {"max", choose_real},
                                   {"copysign", copy_sign},
                                   {"testp", test_class}};
  return all;
}

}  // namespace kjit::ptx
