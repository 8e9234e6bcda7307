#pragma once

#include <clang/Basic/SourceLocation.h>

#include <map>
#include <set>
#include <vector>

namespace clang {
class ASTContext;
class FunctionDecl;
}  // namespace clang

namespace kjit {

/// The calls that happen at run time, implicit ones included. Calls that only the compiler
/// evaluates are not among them, so a constexpr function may recurse in a constant expression.
class CallGraph {
 public:
  explicit CallGraph(clang::ASTContext& context) : context_(&context) {}

  /// Reports recursion, and uses of what is never defined, in all that `function` reaches.
  ///
  ///   int f(int n) { return n ? f(n - 1) : 0; }   error: the dialect has no recursion ...
  void check(const clang::FunctionDecl& function);

  /// The N of the `tid<N>()` that a kernel reaches, or 0. Reports a kernel that reaches two.
  int launch_rank(const clang::FunctionDecl& kernel);

  struct Call {
    const clang::FunctionDecl* callee;
    clang::SourceLocation location;
  };

 private:
  const std::vector<Call>& calls_of(const clang::FunctionDecl& function);
  /// One call for each function that `root` reaches.
  std::vector<Call> reached_from(const clang::FunctionDecl& root);

  clang::ASTContext* context_;
  std::map<const clang::FunctionDecl*, std::vector<Call>> calls_;
  std::set<const clang::FunctionDecl*> entered_;
  std::set<const clang::FunctionDecl*> finished_;
};

}  // namespace kjit
