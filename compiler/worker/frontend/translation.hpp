#pragma once

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <memory>
#include <vector>

#include "compiler/artifact/protocol/request.hpp"
#include "compiler/worker/frontend/layout.hpp"

namespace clang {
class CodeGenerator;
class CompilerInstance;
class ValueDecl;
}  // namespace clang

namespace kjit {

/// Turns into IR what kernels reach, and nothing else. It collects the declarations while Clang
/// parses, and hands them to Clang's code generator afterwards, each to be emitted only if used.
class Translation : public LayoutRule {
 public:
  explicit Translation(clang::CompilerInstance& compiler);
  Translation(const Translation&) = delete;
  Translation& operator=(const Translation&) = delete;
  ~Translation() override;

  /// Call it once.
  void translate(std::vector<const clang::ValueDecl*> roots, const Source& source);

  llvm::Module& module();
  clang::CodeGenerator& generator() { return *generator_; }
  std::string symbol_of(const clang::ValueDecl& decl);
  /// Null for what the compiler made up.
  const clang::ValueDecl* decl_of(llvm::StringRef symbol);

 private:
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override;
  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl* variable) override;
  void offer(clang::Decl* decl);

  clang::CompilerInstance* compiler_;
  std::vector<clang::Decl*> parsed_;
  llvm::LLVMContext context_;
  std::unique_ptr<clang::CodeGenerator> generator_;
};

}  // namespace kjit
