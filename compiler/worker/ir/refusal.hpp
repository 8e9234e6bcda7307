#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace llvm {
class DILocation;
class Instruction;
}  // namespace llvm

namespace kjit::ir {

/// A position in one of the user's files. The line is 0 where none is known.
struct Place {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};

/// The innermost of the calls that led to `location` that is outside kjit's own headers.
Place users_place(const llvm::DILocation* location);
Place users_place(const llvm::Instruction& instruction);

/// Something that a pass says about the user's code.
struct Remark {
  /// But for `message`, `text` is a symbol, and the front end words the rest from its declaration.
  enum class Kind : std::uint8_t { message, recursion, undefined_function, variable };

  Place place;
  std::string text;
  Kind kind = Kind::message;
};

/// A pass has found something that the dialect leaves out.
struct Refusal : std::runtime_error {
  explicit Refusal(Remark said) : runtime_error(said.text), remark(std::move(said)) {}

  Remark remark;
};

[[noreturn]] void refuse(const llvm::Instruction& at, std::string text,
                         Remark::Kind kind = Remark::Kind::message);

inline constexpr const char* no_exceptions =
    "the dialect has no exceptions; return a status, or write one to a View";
inline constexpr const char* no_heap =
    "the dialect has no heap allocation; use a local array of fixed size, or pass in a View";
inline constexpr const char* no_long_double =
    "the dialect has no long double, as GPUs have none; use double";

}  // namespace kjit::ir
