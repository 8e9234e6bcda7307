#pragma once

#include "compiler/worker/adjoint/adjoint.hpp"
#include "compiler/worker/ir/refusal.hpp"

namespace kjit::adjoint {

using namespace ir;
using ir::Argument;
using ir::Constant;
using ir::Module;
using ir::Type;
using ir::Value;

inline constexpr const char* detach_native = "kjit_detach";
inline constexpr const char* attach_native = "kjit_attach";
/// `(target, value, is_bfloat)` stands for an atomic addition to a 16-bit number.
inline constexpr const char* adds_short_native = "kjit_adds_short";

/// A function with the adjoint's parameters, and so far the kernel's code.
struct Subject {
  Function* function;
  const AdjointName* name;
  const KernelTraits* traits;
  const Variables* variables;
  /// The kernel's.
  std::vector<Parameter> leaves;
  /// For each of them, the number of its gradient's parameter; 0 if it has none.
  std::vector<unsigned> gradients;
  bool has_active_variables = false;

  /// The parameters after the gradients.
  enum Last : std::uint8_t { of_variables, claims, pool, pool_words, reports, count };

  Value* load(Builder& builder, unsigned parameter, Type* type) const {
    return builder.CreateLoad(type, function->getArg(parameter));
  }
  Value* load_last(Builder& builder, Last which, Type* type) const {
    return load(builder, static_cast<unsigned>(function->arg_size()) - count + which, type);
  }

  [[noreturn]] void refuse(const Instruction& at, const std::string& reason) const {
    ir::refuse(at, "cannot differentiate '" + name->kernel + "': " + reason);
  }
  [[noreturn]] void refuse_bit_cast(const Instruction& at) const {
    refuse(at,
           "this bit cast treats a number that has a gradient as bits; pass the number through "
           "kjit::stop_gradient, or give the step a derivative with kjit::with_derivative");
  }
};

inline bool is_shuffle(const Value* value) {
  return callee_name(value).starts_with("kjit_shuffle_");
}
inline bool is_barrier(const Value* value) {
  return is_contained({"kjit_barrier", "kjit_group_barrier"}, callee_name(value));
}

}  // namespace kjit::adjoint
