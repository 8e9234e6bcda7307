#include "compiler/worker/frontend/attributes.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/ParsedAttr.h>

#include "compiler/worker/frontend/diagnostics.hpp"

namespace kjit {
namespace {

constexpr const char* kernel_name = "kjit::kernel";

class KernelAttribute : public clang::ParsedAttrInfo {
 public:
  KernelAttribute() { Spellings = spelling; }

  AttrHandling handleDeclAttribute(clang::Sema&, clang::Decl* decl,
                                   const clang::ParsedAttr& attribute) const override {
    clang::ASTContext& context = decl->getASTContext();
    if (!llvm::isa<clang::FunctionDecl>(decl) || llvm::isa<clang::CXXMethodDecl>(decl)) {
      report_error(context.getDiagnostics(), attribute.getLoc(),
                   "[[kjit::kernel]] goes on a function at namespace scope");
      return AttributeNotApplied;
    }
    decl->addAttr(
        clang::AnnotateAttr::Create(context, kernel_name, nullptr, 0, attribute.getRange()));
    return AttributeApplied;
  }

 private:
  static constexpr Spelling spelling{clang::ParsedAttr::AS_CXX11, kernel_name};
};

/// Dialect source sees `__global__` as this attribute.
class CudaKeyword : public clang::ParsedAttrInfo {
 public:
  CudaKeyword() { Spellings = spelling; }

  AttrHandling handleDeclAttribute(clang::Sema&, clang::Decl* decl,
                                   const clang::ParsedAttr& attribute) const override {
    report_error(decl->getASTContext().getDiagnostics(), attribute.getLoc(),
                 "this is plain CUDA: compile it with Module::from_cuda or from a .cu file. In the "
                 "dialect, a kernel is marked [[kjit::kernel]]");
    return AttributeNotApplied;
  }

 private:
  static constexpr Spelling spelling{clang::ParsedAttr::AS_GNU, "kjit_cuda_keyword"};
};

const clang::ParsedAttrInfoRegistry::Add<KernelAttribute> kernel_attribute("kjit-kernel", "");
const clang::ParsedAttrInfoRegistry::Add<CudaKeyword> cuda_keyword("kjit-cuda-keyword", "");

bool is_marked(const clang::Decl& decl, llvm::StringRef name) {
  return llvm::any_of(
      decl.getMostRecentDecl()->specific_attrs<clang::AnnotateAttr>(),
      [&](const clang::AnnotateAttr* mark) { return mark->getAnnotation() == name; });
}

}  // namespace

bool is_kernel(const clang::FunctionDecl& function) {
  const clang::FunctionTemplateDecl* primary = function.getPrimaryTemplate();
  return is_marked(primary != nullptr ? *primary->getTemplatedDecl() : function, kernel_name);
}

}  // namespace kjit
