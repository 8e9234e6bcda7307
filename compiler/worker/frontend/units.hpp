#pragma once

#include <clang/Lex/Token.h>
#include <llvm/ADT/DenseMap.h>

#include <optional>
#include <vector>

namespace clang {
class ASTContext;
class NamespaceDecl;
}  // namespace clang

namespace kjit {

/// The tokens that the parser saw, after macro expansion.
class Tokens {
 public:
  void add(const clang::Token& token);

  std::size_t size() const { return tokens_.size(); }
  const clang::Token& operator[](std::size_t index) const { return tokens_[index]; }
  /// False past the end, also when `index` has wrapped below zero.
  bool is(std::size_t index, clang::tok::TokenKind kind) const {
    return index < size() && tokens_[index].is(kind);
  }
  std::optional<std::size_t> index_of(clang::SourceLocation location) const;

 private:
  std::vector<clang::Token> tokens_;
  llvm::DenseMap<clang::SourceLocation, std::size_t> indices_;
};

/// The tokens [begin, end) of one namespace-scope declaration: the smallest thing that lowering
/// keeps or drops. The first opening of a namespace is a unit with no tokens.
struct Unit {
  std::size_t begin;
  std::size_t end;
  std::vector<const clang::NamespaceDecl*> scopes;
};

/// Cuts the tokens into units, at the boundaries that the AST gives.
///
///   namespace n { int a(); struct B {} b; }   n {},  n { int a(); },  n { struct B {} b; }
class Units {
 public:
  Units(const Tokens& tokens, clang::ASTContext& context);

  const Tokens& tokens() const { return *tokens_; }
  const std::vector<Unit>& all() const { return units_; }
  /// The unit that holds the token at `location`.
  std::optional<std::size_t> at(clang::SourceLocation location) const;

 private:
  const Tokens* tokens_;
  std::vector<Unit> units_;
};

}  // namespace kjit
