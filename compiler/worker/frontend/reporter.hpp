#pragma once

#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/translation.hpp"
#include "compiler/worker/ir/refusal.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit {

/// Tells the user, in terms of the source, what has been found in a kernel's IR.
class Reporter {
 public:
  Reporter(const clang::ASTContext& context, Translation& translation, const SourceFiles& files,
           DiagnosticLog& log)
      : context_(&context), translation_(&translation), files_(&files), log_(&log) {}

  /// What has no place of its own is reported at the kernel.
  void begin_kernel(clang::SourceLocation location) { kernel_ = place_of(location); }

  ir::Place place_of(clang::SourceLocation location) const;
  SourceLocation where(const ir::Place& place) const;

  void error(const ir::Place& place, const std::string& message);
  void warn(const ir::Remark& remark);
  void refuse(const ir::Remark& remark);

  /// For abi::Fault::site. It holds no folder and no comment, so neither is a reason to rebuild.
  std::string describe_site(const ir::Place& place) const;

 private:
  void refuse_recursion(ir::Place place, const clang::ValueDecl* function);
  void refuse_variable(const ir::Place& place, const clang::ValueDecl* decl);

  const clang::ASTContext* context_;
  Translation* translation_;
  const SourceFiles* files_;
  DiagnosticLog* log_;
  ir::Place kernel_;
};

/// Whether nothing but its initialiser can change the variable.
bool is_constant(const clang::VarDecl& variable);

}  // namespace kjit
