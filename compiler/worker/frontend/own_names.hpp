#pragma once

#include <set>
#include <string>
#include <vector>

namespace clang {
class ASTContext;
class NamespaceDecl;
class Token;
}  // namespace clang

namespace kjit {

/// Lets the source's own names win over the library's, so that adding to the library breaks nobody.
/// A `using namespace` of `kjit` or `std` is turned to a *mirror*: a namespace that shows the same
/// declarations, but for those names. Qualified and argument-dependent look-up still find them.
class Mirrors {
 public:
  /// `hidden` must outlive this.
  explicit Mirrors(const std::set<std::string>& hidden) : hidden_(&hidden) {}

  /// To be given each token that the parser gets.
  void see(clang::Token& token, clang::ASTContext& context);

 private:
  struct Mirror {
    clang::NamespaceDecl* original;
    clang::NamespaceDecl* image;
  };

  const std::set<std::string>* hidden_;
  std::vector<Mirror> mirrors_;
  /// How much of `using namespace` has just gone by.
  int words_ = 0;
};

/// The source's functions at global scope that overload one of C's in `kjit_library`, which no
/// `using namespace` of the source's asked for.
std::set<std::string> overloaded_c_names(clang::ASTContext& context);

/// The source's functions, in any namespace, that have the name of one which the library can
/// withdraw; see kjit/kernel/maths.hpp.
std::set<std::string> rival_names(clang::ASTContext& context);

}  // namespace kjit
