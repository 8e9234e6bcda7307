#include "compiler/worker/print/expressions.hpp"

#include <fmt/core.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>

#include "compiler/worker/print/calls.hpp"
#include "support/fail.hpp"

namespace kjit::print {
namespace {

/// A pointer as a base, plus indices times their units, plus a constant.
struct Address {
  explicit Address(const Value* pointer) {
    while (const auto* step = dyn_cast<GetElementPtrInst>(pointer)) {
      step->collectOffset(step->getDataLayout(), 64, indices, offset);
      pointer = step->getPointerOperand();
    }
    base = pointer;
  }

  bool is_multiple_of(std::int64_t unit) const {
    return offset.srem(unit) == 0 &&
           all_of(indices, [&](const auto& each) { return each.second.srem(unit) == 0; });
  }

  /// In one sum: NVRTC makes slower code of an index into the result of another.
  std::string index(Expressions& expressions, std::int64_t unit) const {
    std::vector<std::string> terms;
    for (const auto& [value, bytes] : reverse(indices)) {
      const std::int64_t factor = bytes.getSExtValue() / unit;
      terms.push_back(expressions.operand(value) +
                      (factor == 1 ? "" : fmt::format(" * {}", factor)));
    }
    if (!offset.isZero() || terms.empty())
      terms.push_back(std::to_string(offset.getSExtValue() / unit));
    return llvm::join(terms, " + ");
  }

  const Value* base;
  MapVector<Value*, APInt> indices;
  APInt offset{64, 0};
};

const char* comparison_sign(CmpInst::Predicate predicate) {
  const StringRef name = CmpInst::getPredicateName(predicate).take_back(2);
  return StringSwitch<const char*>(name)
      .Case("eq", "==")
      .Case("ne", "!=")
      .Case("lt", "<")
      .Case("le", "<=")
      .Case("gt", ">")
      .Default(">=");
}

const char* arithmetic_sign(unsigned opcode) {
  return StringSwitch<const char*>(Instruction::getOpcodeName(opcode))
      .EndsWith("add", "+")
      .EndsWith("sub", "-")
      .EndsWith("mul", "*")
      .EndsWith("div", "/")
      .EndsWith("rem", "%")
      .Case("shl", "<<")
      .EndsWith("shr", ">>")
      .Case("and", "&")
      .Case("or", "|")
      .Default("^");
}

}  // namespace

std::string Expressions::value(const Value* of) {
  if (of->getType()->isIntegerTy() && of->getType()->getIntegerBitWidth() > 64)
    preamble_->add(wide_type_aliases);
  if (const std::string* name = names_->find(of)) return *name;
  if (const auto* constant = dyn_cast<Constant>(of)) return literal(*constant);
  return definition(*cast<Instruction>(of));
}

std::string Expressions::unsigned_operand(const Value* of) {
  const auto* known = dyn_cast<ConstantInt>(of);
  if (known == nullptr || known->getBitWidth() > 64) return as_unsigned(of->getType(), value(of));
  return fmt::format("{}{}", known->getZExtValue(), known->getBitWidth() <= 32 ? "U" : "UL");
}

std::string Expressions::negation(const Value* condition) {
  const auto* test = dyn_cast<ICmpInst>(condition);
  if (test != nullptr && names_->find(test) == nullptr)
    return comparison(*test, test->getInversePredicate());
  return '!' + operand(condition);
}

std::string Expressions::object(const Value* pointer, const std::string& type,
                                std::uint64_t bytes) {
  const Address address(pointer);
  const auto unit = static_cast<std::int64_t>(bytes);
  if (!address.is_multiple_of(unit))
    return fmt::format("(({}*)({} + ({})))[0]", type, operand(address.base),
                       address.index(*this, 1));
  return fmt::format("(({}*){})[{}]", type, operand(address.base), address.index(*this, unit));
}

std::string Expressions::integer_arithmetic(const BinaryOperator& operation) {
  const Type* type = operation.getType();
  const Value* a = operation.getOperand(0);
  const Value* b = operation.getOperand(1);
  const unsigned opcode = operation.getOpcode();
  const char* sign = arithmetic_sign(opcode);
  const bool is_native = type->isIntegerTy(32) || type->isIntegerTy(64);
  const bool is_signed =
      is_contained({Instruction::SDiv, Instruction::SRem, Instruction::AShr}, opcode);
  // C's signed arithmetic tells NVRTC, as `nsw` does, that nothing overflows.
  const bool cannot_wrap = isa<OverflowingBinaryOperator>(operation) && operation.hasNoSignedWrap();
  if ((is_native && (is_signed || cannot_wrap || operation.isBitwiseLogicOp())))
    return fmt::format("{} {} {}", operand(a), sign, operand(b));
  if (type->isIntegerTy(1) && operation.isBitwiseLogicOp())
    return fmt::format("bool({} {} {})", operand(a), sign, operand(b));
  const std::string left = is_signed ? signed_operand(a) : unsigned_operand(a);
  const std::string right =
      is_signed && !operation.isShift() ? signed_operand(b) : unsigned_operand(b);
  return as_stored(type, fmt::format("{} {} {}", left, sign, right));
}

std::string Expressions::real_arithmetic(const BinaryOperator& operation) {
  const Value* a = operation.getOperand(0);
  const Value* b = operation.getOperand(1);
  const bool is_float = operation.getType()->isFloatTy();
  const unsigned opcode = operation.getOpcode();
  if (opcode == Instruction::FRem)
    return fmt::format("fmod{}({}, {})", is_float ? "f" : "", value(a), value(b));
  if (operation.hasAllowContract() || opcode == Instruction::FDiv)
    return fmt::format("{} {} {}", operand(a), arithmetic_sign(opcode), operand(b));
  // These are never fused.
  return fmt::format("__{}{}_rn({}, {})", is_float ? 'f' : 'd', operation.getOpcodeName() + 1,
                     value(a), value(b));
}

std::string Expressions::comparison(const CmpInst& test, CmpInst::Predicate predicate) {
  const Value* left = test.getOperand(0);
  const Value* right = test.getOperand(1);
  const auto compare = [&](auto spell) {
    return fmt::format("{} {} {}", (this->*spell)(left), comparison_sign(predicate),
                       (this->*spell)(right));
  };
  if (left->getType()->isIntegerTy() && !CmpInst::isEquality(predicate))
    return compare(CmpInst::isSigned(predicate) ? &Expressions::signed_operand
                                                : &Expressions::unsigned_operand);
  if (CmpInst::isIntPredicate(predicate)) return compare(&Expressions::operand);
  if (predicate == CmpInst::FCMP_FALSE) return "false";
  if (predicate == CmpInst::FCMP_ORD)
    return fmt::format("bool(({0} == {0}) & ({1} == {1}))", operand(left), operand(right));
  if (predicate == CmpInst::FCMP_ONE)
    return fmt::format("bool(({0} < {1}) | ({0} > {1}))", operand(left), operand(right));
  if (CmpInst::isOrdered(predicate) || predicate == CmpInst::FCMP_UNE)
    return compare(&Expressions::operand);
  return '!' + bracketed(comparison(test, CmpInst::getInversePredicate(predicate)));
}

std::string Expressions::conversion(const CastInst& conversion) {
  const Value* from = conversion.getOperand(0);
  const Type* to = conversion.getType();
  const auto convert = [&](const std::string& source) {
    return fmt::format("{}({})", c_type(to), source);
  };
  switch (conversion.getOpcode()) {
    case Instruction::Trunc:
      return as_stored(to, value(from));
    case Instruction::ZExt:
    case Instruction::UIToFP:
      return convert(unsigned_operand(from));
    case Instruction::SExt:
      return as_stored(to, to->getIntegerBitWidth() > 64 ? "i128(" + signed_operand(from) + ')'
                                                         : signed_operand(from));
    case Instruction::SIToFP:
      return convert(signed_operand(from));
    case Instruction::FPTrunc:
    case Instruction::FPExt:
      return convert(value(from));
    case Instruction::FPToUI:
      return as_stored(to, as_unsigned(to, value(from)));
    case Instruction::FPToSI: {
      const unsigned bits = to->getIntegerBitWidth();
      return as_stored(to, fmt::format("{}({})",
                                       bits > 64   ? "i128"
                                       : bits > 32 ? "long"
                                                   : "int",
                                       value(from)));
    }
    case Instruction::PtrToInt:
      return as_stored(to, fmt::format("u64({})", value(from)));
    case Instruction::IntToPtr:
      return fmt::format("((char*)u64({}))", unsigned_operand(from));
    default:
      break;
  }
  const Type* source = from->getType();
  // CUDA's functions for this would each lengthen the compile.
  if (is_scalar(to) && is_scalar(source))
    return fmt::format("__builtin_bit_cast({}, {}({}))", c_type(to), c_type(source), value(from));
  fail<CompileError>("a conversion from {} to {} cannot be compiled for a GPU", c_type(source),
                     c_type(to));
}

std::string Expressions::accessed(const Instruction& access) {
  const Value* pointer = getLoadStorePointerOperand(&access);
  const auto* store = dyn_cast<StoreInst>(&access);
  Type* type = store != nullptr ? store->getValueOperand()->getType() : access.getType();
  const std::uint64_t alignment =
      (store != nullptr ? store->getAlign() : cast<LoadInst>(access).getAlign()).value();
  const std::uint64_t bytes = ir::size_of(*access.getModule(), type);
  const std::string name =
      c_type(type) + (access.isVolatile() || access.isAtomic() ? " volatile" : "");
  // Neighbouring accesses then become one. NVRTC knows by itself how a variable is aligned.
  if (alignment > bytes &&
      !isa<AllocaInst, GlobalVariable, Argument>(getUnderlyingObject(pointer, 0)))
    return fmt::format("(({}*)__builtin_assume_aligned(&{}, {}))[0]", name,
                       object(pointer, c_type(type), bytes), alignment);
  return object(pointer, name, bytes);
}

std::string Expressions::definition(const Instruction& instruction) {
  const Value* first = instruction.getNumOperands() > 0 ? instruction.getOperand(0) : nullptr;
  if (const auto* operation = dyn_cast<BinaryOperator>(&instruction))
    return operation->getType()->isIntegerTy() ? integer_arithmetic(*operation)
                                               : real_arithmetic(*operation);
  if (const auto* test = dyn_cast<CmpInst>(&instruction))
    return comparison(*test, test->getPredicate());
  if (const auto* change = dyn_cast<CastInst>(&instruction)) return conversion(*change);
  if (const auto* call = dyn_cast<CallInst>(&instruction)) return spell_call(*call, *this);
  switch (instruction.getOpcode()) {
    case Instruction::FNeg:
      return '-' + operand(first);
    case Instruction::Select:
      return fmt::format("{} ? {} : {}", operand(first), operand(instruction.getOperand(1)),
                         operand(instruction.getOperand(2)));
    case Instruction::GetElementPtr: {
      const Address address(&instruction);
      std::uint64_t unit = 8;
      while (!address.is_multiple_of(static_cast<std::int64_t>(unit))) unit /= 2;
      return fmt::format("((char*)&{})", object(&instruction, word_type(unit), unit));
    }
    case Instruction::Load:
      return accessed(instruction);
    case Instruction::Store:
      return fmt::format("{} = {}", accessed(instruction), value(first));
    case Instruction::ExtractElement:
      return fmt::format("int({}.{})", operand(first),
                         "xyzw"[cast<ConstantInt>(instruction.getOperand(1))->getZExtValue()]);
    case Instruction::InsertElement: {
      SmallVector<std::string> words;
      for (unsigned i = 0; i < cast<FixedVectorType>(instruction.getType())->getNumElements(); ++i)
        words.push_back(
            unsigned_operand(findScalarElement(const_cast<Instruction*>(&instruction), i)));
      return fmt::format("{}{{{}}}", c_type(instruction.getType()), llvm::join(words, ", "));
    }
    case Instruction::ExtractValue:
      // The variable of an exchange holds the old value alone.
      if (const auto* exchange = dyn_cast<AtomicCmpXchgInst>(first)) {
        if (cast<ExtractValueInst>(instruction).getIndices()[0] == 0) return value(exchange);
        return fmt::format("{} == {}", value(exchange), operand(exchange->getCompareOperand()));
      }
      break;
    case Instruction::AtomicRMW:
    case Instruction::AtomicCmpXchg:
    case Instruction::Fence:
      return spell_atomic(instruction, *this);
    default:
      break;
  }
  fail<CompileError>("the operation '{}' cannot be compiled for a GPU",
                     instruction.getOpcodeName());
}

}  // namespace kjit::print
