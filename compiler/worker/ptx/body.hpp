#pragma once

// The statements of one PTX function.

#include "compiler/artifact/ptx/number.hpp"
#include "compiler/artifact/ptx/outline.hpp"

namespace kjit::ptx {

struct Operand {
  enum class Kind : std::uint8_t {
    name,  ///< With `number` added, as in `table+4`.
    number,
    address,  ///< `[base]`, or `[texture, coordinates]`.
    vector,   ///< In braces or parentheses.
    pair,     ///< `a|b`.
  };

  Kind kind = Kind::name;
  std::string_view name{};
  /// What follows the name after a dot, as in `%tid.x`.
  std::string_view suffix{};
  /// By `!` or `-`.
  bool is_negated = false;
  Number number{};
  std::vector<Operand> parts{};
};

/// The user's line that a statement came from.
struct Line {
  std::string_view file;
  /// 0 if the PTX does not say.
  std::uint64_t number = 0;
  /// The statement itself was inlined from the toolkit's or kjit's headers.
  bool is_in_library = false;
};

struct Statement {
  /// The instruction's name, or the label.
  std::string_view name;
  bool is_label = false;
  /// Without their dots.
  std::vector<std::string_view> modifiers{};
  std::vector<Operand> operands{};
  std::optional<Operand> guard{};
  std::size_t scope = 0;
  Line line{};
};

/// What a pair of braces declares.
struct Scope {
  std::size_t parent = 0;
  std::map<std::string_view, Declaration> names{};
  /// Those like `%r<4>`, by their stem.
  std::map<std::string_view, Declaration> numbered{};
  std::set<std::string_view> labels{};
  std::map<std::string_view, std::vector<std::string_view>> branch_tables{};
};

struct Body {
  /// The first holds the parameters, and is its own parent.
  std::vector<Scope> scopes;
  std::vector<Statement> statements;
};

/// Throws LoadError.
Body read_body(const Function& function, const Outline& outline);

}  // namespace kjit::ptx
