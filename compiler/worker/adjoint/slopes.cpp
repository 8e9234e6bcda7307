#include "compiler/worker/adjoint/slopes.hpp"

#include <numbers>

#include "compiler/worker/ir/maths.hpp"

namespace kjit::adjoint {
namespace {

/// A value with operators, which write code.
struct Term {
  Builder* builder;
  Value* value;

  Term constant(double number) const {
    return {builder, ConstantFP::get(value->getType(), number)};
  }
  Term apply(Instruction::BinaryOps operation, Term other) const {
    return {builder, builder->CreateBinOp(operation, value, other.value)};
  }
  /// The function of <cmath> that has this name for double.
  Term call(const std::string& name, ArrayRef<Value*> rest = {}) const {
    SmallVector<Value*> arguments = {value};
    append_range(arguments, rest);
    CallInst* made = call_named(*builder, name + (value->getType()->isFloatTy() ? "f" : ""),
                                value->getType(), arguments);
    made->setDoesNotAccessMemory();
    made->setDoesNotThrow();
    made->addFnAttr(Attribute::WillReturn);
    return {builder, made};
  }
  /// `if_so` where it compares in that way with `other`, and else `otherwise`.
  Term choose(CmpInst::Predicate test, Term other, Term if_so, Term otherwise) const {
    return {builder, builder->CreateSelect(builder->CreateFCmp(test, value, other.value),
                                           if_so.value, otherwise.value)};
  }
  Term unless_zero(Term then) const {
    return choose(CmpInst::FCMP_OEQ, constant(0), constant(0), then);
  }
  Term sign() const { return unless_zero(constant(1).call("copysign", value)); }
  Term digamma() const {
    Type* wide = builder->getDoubleTy();
    return {builder, builder->CreateFPCast(call_named(*builder, "kjit_digamma", wide,
                                                      builder->CreateFPCast(value, wide)),
                                           value->getType())};
  }

  friend Term operator-(Term a) { return {a.builder, a.builder->CreateFNeg(a.value)}; }
  friend Term operator+(Term a, Term b) { return a.apply(Instruction::FAdd, b); }
  friend Term operator-(Term a, Term b) { return a.apply(Instruction::FSub, b); }
  friend Term operator*(Term a, Term b) { return a.apply(Instruction::FMul, b); }
  friend Term operator/(Term a, Term b) { return a.apply(Instruction::FDiv, b); }
  friend Term operator*(double a, Term b) { return b.constant(a) * b; }
  friend Term operator/(double a, Term b) { return b.constant(a) / b; }
};

/// As <cmath> names it for double; or an instruction's own name.
StringRef name_of_operation(const Instruction& operation) {
  const auto* call = dyn_cast<CallInst>(&operation);
  if (call == nullptr)
    return operation.getOpcode() == Instruction::FRem ? "fmod" : operation.getOpcodeName();
  if (call->getIntrinsicID() == Intrinsic::fmuladd) return "fma";
  if (isa<IntrinsicInst>(call)) return maths_function_of(call->getIntrinsicID());
  const StringRef name = callee_name(call);
  if (name.starts_with("kjit_rsqrt_")) return "rsqrt";
  return is_maths_function(name) && call->getType()->isFloatTy() ? name.drop_back() : name;
}

std::optional<Term> slope_of_unary(StringRef name, Term x, Term result) {
  using namespace std::numbers;
  const Term one = x.constant(1);
  if (is_contained({"fpext", "fptrunc", "freeze", "modf"}, name)) return one;
  if (name == "fneg") return -one;
  if (name == "fabs") return x.sign();
  if (name == "sqrt") return 0.5 / result;
  if (name == "rsqrt") return -0.5 * result / x;
  if (name == "cbrt") return 1 / (3 * result * result);
  if (name == "exp") return result;
  if (name == "exp2") return ln2 * result;
  if (name == "exp10") return ln10 * result;
  if (name == "expm1") return x.call("exp");
  if (name == "log") return 1 / x;
  if (name == "log2") return log2e / x;
  if (name == "log10") return log10e / x;
  if (name == "log1p") return 1 / (one + x);
  if (name == "sin") return x.call("cos");
  if (name == "cos") return -x.call("sin");
  if (name == "tan") return one + result * result;
  if (name == "sinh") return x.call("cosh");
  if (name == "cosh") return x.call("sinh");
  if (name == "tanh") return (one - result) * (one + result);
  if (name == "asin") return 1 / ((one - x) * (one + x)).call("sqrt");
  if (name == "acos") return -1 / ((one - x) * (one + x)).call("sqrt");
  if (name == "atan") return 1 / (one + x * x);
  if (name == "asinh") return 1 / x.call("hypot", one.value);
  if (name == "acosh") return 1 / ((x - one).call("sqrt") * (x + one).call("sqrt"));
  if (name == "atanh") return 1 / ((one - x) * (one + x));
  if (name == "erf") return 2 * inv_sqrtpi * (-x * x).call("exp");
  if (name == "erfc") return -2 * inv_sqrtpi * (-x * x).call("exp");
  if (name == "lgamma") return x.digamma();
  if (name == "tgamma") return result * x.digamma();
  if (name == "frexp") return x.choose(CmpInst::FCMP_OEQ, x.constant(0), one, result / x);
  return std::nullopt;
}

std::optional<Term> slope_of_binary(StringRef name, Term x, Term y, Term result, bool is_by_x) {
  const Term zero = x.constant(0);
  const Term one = x.constant(1);
  if (name == "fadd") return one;
  if (name == "fsub") return is_by_x ? one : -one;
  if (name == "fmul" || name == "fma") return is_by_x ? y : x;
  if (name == "fdiv") return is_by_x ? 1 / y : -result / y;
  if (is_contained({"fmod", "remainder", "remquo"}, name))
    return is_by_x ? one : ((result - x) / y).call("rint");
  if (name == "fmax" || name == "fmin")
    return result.choose(CmpInst::FCMP_OEQ, x, is_by_x ? one : zero, is_by_x ? zero : one);
  if (name == "fdim") return x.choose(CmpInst::FCMP_OGT, y, is_by_x ? one : -one, zero);
  if (name == "copysign") return is_by_x ? x.sign() * one.call("copysign", y.value) : zero;
  if (name == "nextafter") return is_by_x ? one : zero;
  if (is_contained({"ldexp", "scalbn", "scalbln"}, name)) return one.call(name.str(), y.value);
  if (name == "hypot") return result.unless_zero((is_by_x ? x : y) / result);
  if (name == "pow")
    return is_by_x ? y.unless_zero(y * x.call("pow", (y - one).value))
                   : x.unless_zero(result * x.call("log"));
  if (name != "atan2") return std::nullopt;
  const Term radius = x.call("hypot", y.value);
  return radius.unless_zero((is_by_x ? y : -x) / radius / radius);
}

}  // namespace

bool is_flat(const Instruction& operation) {
  return isa<CallInst>(operation) &&
         is_contained({"ceil", "floor", "logb", "nearbyint", "rint", "round", "trunc"},
                      name_of_operation(operation));
}

Value* slope_of(Builder& builder, Instruction& operation, unsigned operand) {
  const StringRef name = name_of_operation(operation);
  const Term x{&builder, operation.getOperand(0)};
  const Term result{&builder, &operation};
  if (name == "fma" && operand == 2) return x.constant(1).value;
  std::optional<Term> slope = slope_of_unary(name, x, result);
  if (!slope && operation.getNumOperands() > 1)
    slope = slope_of_binary(name, x, {&builder, operation.getOperand(1)}, result, operand == 0);
  return slope ? slope->value : nullptr;
}

Value* scaled(Builder& builder, Value* gradient, Value* slope) {
  gradient = builder.CreateFPCast(gradient, slope->getType());
  Value* product = builder.CreateFMul(gradient, slope);
  if (const auto* known = dyn_cast<ConstantFP>(slope);
      known != nullptr && known->getValue().isFiniteNonZero())
    return product;
  Constant* zero = ConstantFP::getZero(slope->getType());
  Value* vanishes =
      builder.CreateOr(builder.CreateFCmpOEQ(gradient, zero), builder.CreateFCmpOEQ(slope, zero));
  return builder.CreateSelect(vanishes, zero, product);
}

}  // namespace kjit::adjoint
