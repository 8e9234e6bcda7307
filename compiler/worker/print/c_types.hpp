#pragma once

#include <string>

#include "compiler/worker/ir/ir.hpp"

// How IR's types and constants are spelled. Every pointer is a `char*`. Integers of 32 and 64 bits
// are signed; any other is held zero-extended in the next unsigned type.
namespace kjit::print {

using namespace llvm;
using llvm::Argument;
using llvm::Constant;
using llvm::Module;

/// The names that `c_type` and the others use, to stand at the top of the source.
inline constexpr const char* type_aliases =
    "typedef signed char i8;\ntypedef unsigned char u8;\ntypedef unsigned short u16;\n"
    "typedef unsigned long u64;\n";
inline constexpr const char* wide_type_aliases =
    "typedef __int128 i128;\ntypedef unsigned __int128 u128;\n";

/// Whether it is a number or a pointer that C has.
bool is_scalar(const Type* type);

/// Throws CompileError for a type that has no spelling.
std::string c_type(const Type* type);

/// The unsigned type of 1, 2, 4, 8 or 16 bytes.
const char* word_type(std::uint64_t bytes);

std::string literal(const Constant& value);

/// In brackets, unless it is a name, a call or the like.
std::string bracketed(const std::string& expression);

/// An integer of that type, as an unsigned or a signed number of at least 32 bits.
std::string as_unsigned(const Type* type, const std::string& value);
std::string as_signed(const Type* type, const std::string& value);

/// The low bits of any integer expression, as that type.
std::string as_stored(const Type* type, const std::string& expression);

}  // namespace kjit::print
