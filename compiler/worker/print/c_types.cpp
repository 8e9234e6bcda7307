#include "compiler/worker/print/c_types.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "support/fail.hpp"

namespace kjit::print {
namespace {

/// The width in which C computes with such an integer.
unsigned computing_bits(const Type* type) {
  return std::max(std::bit_ceil(type->getIntegerBitWidth()), 32U);
}

const char* unsigned_type(unsigned bits) { return bits == 128 ? "u128" : word_type(bits / 8); }
const char* signed_type(unsigned bits) {
  return bits == 128 ? "i128" : bits == 64 ? "long" : "int";
}
bool is_held_signed(const Type* type) { return type->isIntegerTy(32) || type->isIntegerTy(64); }

std::string unsigned_literal(const APInt& value) {
  if (value.getBitWidth() <= 64)
    return fmt::format("{}{}", value.getZExtValue(), value.getBitWidth() <= 32 ? "U" : "UL");
  return fmt::format("(u128({}UL) << 64 | {}UL)", value.lshr(64).getZExtValue(),
                     value.trunc(64).getZExtValue());
}

std::string integer_literal(const ConstantInt& value) {
  if (value.getBitWidth() == 1) return value.isOne() ? "true" : "false";
  if (!is_held_signed(value.getType())) return unsigned_literal(value.getValue());
  const char* suffix = value.getBitWidth() == 64 ? "L" : "";
  if (value.isMinValue(true)) return fmt::format("{}{} - 1", value.getSExtValue() + 1, suffix);
  return fmt::format("{}{}", value.getSExtValue(), suffix);
}

std::string real_literal(const ConstantFP& value) {
  const APFloat& number = value.getValueAPF();
  const bool is_float = value.getType()->isFloatTy();
  if (!number.isNormal() && !number.isZero()) {
    return fmt::format(
        fmt::runtime(is_float ? "__uint_as_float({:#x}U)" : "__longlong_as_double({:#x}UL)"),
        number.bitcastToAPInt().getZExtValue());
  }
  // The shortest digits that read back exactly.
  std::string text = is_float ? fmt::format("{}", number.convertToFloat())
                              : fmt::format("{}", number.convertToDouble());
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return is_float ? text + 'f' : text;
}

}  // namespace

bool is_scalar(const Type* type) {
  return type->isFloatTy() || type->isDoubleTy() ||
         (type->isPointerTy() && type->getPointerAddressSpace() == 0) ||
         (type->isIntegerTy() && type->getIntegerBitWidth() <= 128);
}

std::string c_type(const Type* type) {
  if (type->isVoidTy()) return "void";
  if (const auto* words = dyn_cast<FixedVectorType>(type);
      words != nullptr && words->getElementType()->isIntegerTy(32))
    return fmt::format("uint{}", words->getNumElements());
  if (!is_scalar(type)) {
    std::string name;
    raw_string_ostream(name) << *type;
    fail<CompileError>("a value of the type {} cannot be compiled for a GPU", name);
  }
  if (!type->isIntegerTy())
    return type->isPointerTy() ? "char*" : type->isFloatTy() ? "float" : "double";
  const unsigned bits = type->getIntegerBitWidth();
  if (bits == 1) return "bool";
  return is_held_signed(type) ? signed_type(bits)
                              : unsigned_type(std::max(std::bit_ceil(bits), 8U));
}

const char* word_type(std::uint64_t bytes) {
  return std::array{"u8", "u16", "unsigned", "u64", "uint4"}.at(
      static_cast<std::size_t>(std::countr_zero(bytes)));
}

std::string literal(const Constant& value) {
  if (const auto* integer = dyn_cast<ConstantInt>(&value)) return integer_literal(*integer);
  if (const auto* real = dyn_cast<ConstantFP>(&value)) return real_literal(*real);
  Type* type = value.getType();
  if (type->isVectorTy()) {
    std::string words;
    for (unsigned i = 0; const Constant* word = value.getAggregateElement(i); ++i)
      words += (i == 0 ? "" : ", ") + literal(*word);
    return fmt::format("make_{}({})", c_type(type), words);
  }
  if (!is_scalar(type) || !isa<UndefValue, ConstantPointerNull>(value))
    fail<CompileError>("a constant of this kind cannot be compiled for a GPU");
  return type->isPointerTy() ? "((char*)0)" : literal(*Constant::getNullValue(type));
}

std::string bracketed(const std::string& expression) {
  int depth = 0;
  const bool is_compound = any_of(expression, [&](char c) {
    depth += static_cast<int>(c == '(' || c == '[') - static_cast<int>(c == ')' || c == ']');
    return depth == 0 && StringRef(" -!*").contains(c);
  });
  return is_compound ? '(' + expression + ')' : expression;
}

std::string as_unsigned(const Type* type, const std::string& value) {
  return fmt::format("{}({})", unsigned_type(computing_bits(type)), value);
}

std::string as_signed(const Type* type, const std::string& value) {
  if (is_held_signed(type)) return bracketed(value);
  if (type->isIntegerTy(8) || type->isIntegerTy(16))
    return fmt::format("{}({})", type->isIntegerTy(8) ? "i8" : "short", value);
  const unsigned bits = computing_bits(type);
  return fmt::format("({0}({1} << {2}) >> {2})", signed_type(bits), as_unsigned(type, value),
                     bits - type->getIntegerBitWidth());
}

std::string as_stored(const Type* type, const std::string& expression) {
  const unsigned bits = type->getIntegerBitWidth();
  if (bits >= 8 && std::has_single_bit(bits))
    return fmt::format("{}({})", c_type(type), expression);
  return fmt::format("{}({} & {})", c_type(type), bracketed(expression),
                     unsigned_literal(APInt::getAllOnes(bits)));
}

}  // namespace kjit::print
