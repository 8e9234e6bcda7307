#pragma once

#include "compiler/worker/print/scope.hpp"

namespace kjit::print {

/// Spells the values of one function. One that has no name in `names` is written out in place.
class Expressions {
 public:
  Expressions(Names& names, Preamble& preamble) : names_(&names), preamble_(&preamble) {}

  /// Its name, or what computes it.
  std::string value(const Value* of);
  /// The same, to stand beside an operator.
  std::string operand(const Value* of) { return bracketed(value(of)); }
  std::string unsigned_operand(const Value* of);
  std::string signed_operand(const Value* of) { return as_signed(of->getType(), value(of)); }
  std::string negation(const Value* condition);

  /// What the instruction computes or does, whether or not it has a name. Throws CompileError for
  /// one that it does not know.
  std::string definition(const Instruction& instruction);

  /// The object of the C type `type`, which has `bytes` bytes, that `pointer` points to.
  std::string object(const Value* pointer, const std::string& type, std::uint64_t bytes);

  Preamble& preamble() const { return *preamble_; }

 private:
  std::string integer_arithmetic(const BinaryOperator& operation);
  std::string real_arithmetic(const BinaryOperator& operation);
  std::string comparison(const CmpInst& test, CmpInst::Predicate predicate);
  std::string conversion(const CastInst& conversion);
  std::string accessed(const Instruction& access);

  Names* names_;
  Preamble* preamble_;
};

}  // namespace kjit::print
