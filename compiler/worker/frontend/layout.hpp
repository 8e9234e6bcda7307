#pragma once

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTMutationListener.h>
#include <clang/AST/Type.h>

// g++ and nvcc put a derived class's members into the tail padding of a base that declares a
// constructor, even a defaulted one. Clang does so only if the constructor has a body.
namespace kjit {

/// Has Clang follow g++.
class LayoutRule : public clang::ASTConsumer, clang::ASTMutationListener {
 public:
  clang::ASTMutationListener* GetASTMutationListener() override { return this; }

 private:
  void CompletedTagDefinition(const clang::TagDecl* tag) override;
};

/// Warns if a host program that Clang compiles would lay out this type otherwise.
void warn_of_disputed_layout(clang::ASTContext& context, clang::QualType type,
                             clang::SourceLocation location);

}  // namespace kjit
