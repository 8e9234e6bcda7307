#pragma once

#include <memory>

namespace clang {
class ASTContext;
class ValueDecl;
}  // namespace clang

namespace kjit {

class DiagnosticLog;

/// Reports the constructs that the dialect leaves out wherever a kernel reaches them. Those that
/// simplifying may remove are left to `ir::refuse_leftovers`.
///
///   int* p = new int;   error: the dialect has no heap allocation; ...
class Restrictions {
 public:
  Restrictions(clang::ASTContext& context, const DiagnosticLog& log);
  Restrictions(const Restrictions&) = delete;
  Restrictions& operator=(const Restrictions&) = delete;
  ~Restrictions();

  /// Its own code, and not that of what it calls. A second time does nothing.
  void check(const clang::ValueDecl& reached);

 private:
  class Checker;
  std::unique_ptr<Checker> checker_;
};

}  // namespace kjit
