#include "compiler/worker/ir/maths.hpp"

#include <array>

namespace kjit::ir {
namespace {

struct MathsFunction {
  StringRef name;
  Intrinsic::ID intrinsic = Intrinsic::not_intrinsic;
  bool is_exact = false;
};

// clang-format off
constexpr auto maths_functions = std::to_array<MathsFunction>({
    {"ceil", Intrinsic::ceil, true}, {"copysign", Intrinsic::copysign, true},
    {"fabs", Intrinsic::fabs, true}, {"floor", Intrinsic::floor, true},
    {"fma", Intrinsic::fma, true}, {"fmax", Intrinsic::maxnum, true},
    {"fmin", Intrinsic::minnum, true}, {"nearbyint", Intrinsic::nearbyint, true},
    {"rint", Intrinsic::rint, true}, {"round", Intrinsic::round, true},
    {"sqrt", Intrinsic::sqrt, true}, {"trunc", Intrinsic::trunc, true},
    {"acos", Intrinsic::acos}, {"asin", Intrinsic::asin}, {"atan", Intrinsic::atan},
    {"cos", Intrinsic::cos}, {"cosh", Intrinsic::cosh}, {"exp", Intrinsic::exp},
    {"exp10", Intrinsic::exp10}, {"exp2", Intrinsic::exp2}, {"frexp", Intrinsic::frexp},
    {"ldexp", Intrinsic::ldexp}, {"llrint", Intrinsic::llrint}, {"llround", Intrinsic::llround},
    {"log", Intrinsic::log}, {"log10", Intrinsic::log10}, {"log2", Intrinsic::log2},
    {"lrint", Intrinsic::lrint}, {"lround", Intrinsic::lround}, {"pow", Intrinsic::pow},
    {"pow", Intrinsic::powi}, {"sin", Intrinsic::sin}, {"sinh", Intrinsic::sinh},
    {"tan", Intrinsic::tan}, {"tanh", Intrinsic::tanh},
    {"acosh"}, {"asinh"}, {"atan2"}, {"atanh"}, {"cbrt"}, {"erf"}, {"erfc"}, {"expm1"}, {"fdim"},
    {"fmod"}, {"hypot"}, {"ilogb"}, {"lgamma"}, {"log1p"}, {"logb"}, {"modf"}, {"nextafter"},
    {"remainder"}, {"remquo"}, {"scalbln"}, {"scalbn"}, {"sincos"}, {"tgamma"}});
// clang-format on

const MathsFunction* maths_named(StringRef name) {
  const auto* found = find_if(maths_functions, [&](const MathsFunction& each) {
    return name == each.name || (name.ends_with("f") && name.drop_back() == each.name);
  });
  return found != maths_functions.end() ? found : nullptr;
}

const MathsFunction* maths_for(Intrinsic::ID intrinsic) {
  const auto* found = find_if(
      maths_functions, [&](const MathsFunction& each) { return each.intrinsic == intrinsic; });
  return found != maths_functions.end() && intrinsic != Intrinsic::not_intrinsic ? found : nullptr;
}

Value* call_by_name(Builder& builder, CallInst& call, const MathsFunction& maths) {
  SmallVector<Value*> arguments(call.args());
  Type* real = arguments[0]->getType();
  const std::string name = (maths.name + (real->isFloatTy() ? "f" : "")).str();
  if (maths.intrinsic == Intrinsic::powi) arguments[1] = builder.CreateSIToFP(arguments[1], real);
  if (maths.intrinsic != Intrinsic::frexp)
    return call_named(builder, name, call.getType(), arguments);
  Value* exponent = make_local(*call.getFunction(), sizeof(int), Align(alignof(int)));
  Value* fraction = call_named(builder, name, real, {arguments[0], exponent});
  Value* both = builder.CreateInsertValue(PoisonValue::get(call.getType()), fraction, 0);
  return builder.CreateInsertValue(both, builder.CreateLoad(builder.getInt32Ty(), exponent), 1);
}

}  // namespace

bool is_maths_function(StringRef name) { return maths_named(name) != nullptr; }

StringRef maths_function_of(Intrinsic::ID intrinsic) {
  const MathsFunction* maths = maths_for(intrinsic);
  return maths != nullptr ? maths->name : "";
}

bool is_c_function(StringRef name) {
  return is_maths_function(name) ||
         is_contained({"printf", "memchr", "memcmp", "strchr", "strcmp", "strcpy", "strlen",
                       "strncmp", "strncpy", "strrchr"},
                      name);
}

void normalise_maths(Function& function) {
  for (CallInst* call : all_in<CallInst>(function)) {
    const Function* callee = call->getCalledFunction();
    if (callee == nullptr || !callee->isDeclaration() || call->arg_empty()) continue;
    Type* real = call->getArgOperand(0)->getType();
    if (!real->isFloatTy() && !real->isDoubleTy()) continue;
    Builder builder(call);
    if (const MathsFunction* maths = maths_for(callee->getIntrinsicID())) {
      if (!maths->is_exact) replace(call, call_by_name(builder, *call, *maths));
    } else if (maths = maths_named(callee->getName());
               maths != nullptr && maths->is_exact &&
               call->getFunctionType() ==
                   Intrinsic::getType(function.getContext(), maths->intrinsic, real)) {
      replace(call,
              builder.CreateIntrinsic(maths->intrinsic, real, SmallVector<Value*>(call->args())));
    }
  }
}

}  // namespace kjit::ir
