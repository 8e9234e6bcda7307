#include "compiler/worker/frontend/edits.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/RecursiveASTVisitor.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/core.h>

#include <set>

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/frontend/attributes.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/parameters.hpp"
#include "compiler/worker/source_files.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

using namespace clang;

/// For abi::Fault::site. It holds no folder and no comment, so neither is a reason to rebuild.
std::string site_of(clang::SourceLocation location, const SourceManager& sources,
                    const Roots& roots) {
  location = sources.getExpansionLoc(location);
  const std::string path =
      SourceFiles::without_virtual_folders(sources.getFilename(location).str());
  std::string_view line =
      sources.getCharacterData(location) - (sources.getExpansionColumnNumber(location) - 1);
  line = line.substr(0, std::min<std::size_t>(line.find('\n'), 200));
  if (line.find("//") < line.find('"')) line = line.substr(0, line.find("//"));
  return string_literal(fmt::format("{}:{}\n{}", to_rooted(roots, path).path,
                                    sources.getExpansionLineNumber(location), trimmed(line)));
}

/// In a template, only an instantiation shows that `x[i]` indexes a View.
class IndexMarker : public RecursiveASTVisitor<IndexMarker> {
 public:
  IndexMarker(Edits& edits, const Tokens& tokens, const SourceManager& sources, const Roots& roots)
      : edits_(&edits), tokens_(&tokens), sources_(&sources), roots_(&roots) {}

  static bool shouldVisitTemplateInstantiations() { return true; }

  bool VisitLambdaExpr(LambdaExpr* lambda) {
    if (const FunctionTemplateDecl* generic = lambda->getDependentCallOperator()) {
      for (FunctionDecl* instance : generic->specializations()) TraverseDecl(instance);
    }
    return true;
  }

  bool VisitCXXOperatorCallExpr(CXXOperatorCallExpr* call) {
    if (call->getOperator() != OO_Subscript && call->getOperator() != OO_Call) return true;
    const Expr* object = call->getArg(0);
    const auto first = tokens_->index_of(object->getBeginLoc());
    const auto last = tokens_->index_of(object->getEndLoc());
    if (as_view(object->getType()) == nullptr || !first || !last || !done_.insert(*last).second)
      return true;
    edits_->by_token[*first].before.insert(0, "kjit_at(");
    edits_->by_token[*last].after +=
        fmt::format(", {})", site_of(object->getEndLoc(), *sources_, *roots_));
    edits_->implied.emplace_back(object->getBeginLoc(), "kjit_at");
    return true;
  }

 private:
  Edits* edits_;
  const Tokens* tokens_;
  const SourceManager* sources_;
  const Roots* roots_;
  std::set<std::size_t> done_;
};

class Editor : public RecursiveASTVisitor<Editor> {
 public:
  Editor(Edits& edits, const Tokens& tokens, ASTContext& context, const EditOptions& options)
      : edits_(&edits), options_(&options), tokens_(&tokens), context_(&context) {}

  bool VisitFunctionDecl(FunctionDecl* function) {
    const auto start = tokens_->index_of(function->getInnerLocStart());
    if (!start) return true;
    if (function->isExternC() &&
        in_library(context_->getSourceManager(), function->getLocation())) {
      edits_->natives[*start] = function->getNameAsString();
    } else if (!function->isDefaulted() && !function->isDeleted() &&
               !isa<CXXDeductionGuideDecl>(function)) {
      edit(*start).before = "__device__ ";
    }
    return true;
  }

  bool VisitVarDecl(VarDecl* variable) {
    const auto start = tokens_->index_of(variable->getInnerLocStart());
    const Expr* value = variable->getInit();
    if (variable->hasGlobalStorage() && value != nullptr && !variable->isTemplated() &&
        !variable->hasConstantInitialization() && promote_constants_in(value))
      promote(*variable);
    if (start && (is_shared(*variable) || is_module_variable(*variable))) {
      // A module variable stays only to lend its type, and being static it then takes no room.
      bool is_static = false;
      for (std::size_t at = *start; at < tokens_->index_of(variable->getLocation()).value_or(0);
           ++at)
        is_static |= tokens_->is(at, tok::kw_static);
      edit(*start).before = fmt::format("{} {}", is_shared(*variable) ? "__shared__" : "__device__",
                                        is_static ? "" : "static ");
      return true;
    }
    const bool is_table = variable->isFileVarDecl() && !variable->isStaticDataMember() &&
                          !variable->getType()->isScalarType() &&
                          !variable->getType()->isReferenceType() && !variable->isTemplated() &&
                          !variable->isInline() &&
                          !isa<VarTemplateSpecializationDecl, DecompositionDecl>(variable);
    if (start && is_table) specify(*start, "__device__ ");
    return true;
  }

  bool VisitClassTemplateDecl(ClassTemplateDecl* family) {
    const auto start = tokens_->index_of(family->getBeginLoc());
    if (start && family->getName() == "initializer_list" &&
        in_library(context_->getSourceManager(), family->getLocation()))
      edits_->natives[*start] = "std::initializer_list";
    return true;
  }

  bool VisitDeclRefExpr(DeclRefExpr* reference) {
    const auto offset = options_->variable_offsets.find(dyn_cast<VarDecl>(reference->getDecl()));
    if (offset == options_->variable_offsets.end() || reference->isNonOdrUse() == NOUR_Unevaluated)
      return true;
    const auto first = tokens_->index_of(reference->getBeginLoc());
    const auto last = tokens_->index_of(reference->getEndLoc());
    if (!first || !last || !done_.insert(*last).second) return true;
    edit(*first).before += "kjit_variable<decltype(";
    edit(*last).after = fmt::format("), {}>()", offset->second);
    edits_->implied.emplace_back(reference->getLocation(), "kjit_variable");
    return true;
  }

  bool VisitCallExpr(CallExpr* call) {
    const FunctionDecl* callee = call->getDirectCallee();
    const auto end = tokens_->index_of(call->getRParenLoc());
    if (end && callee != nullptr && callee->getIdentifier() != nullptr &&
        callee->getName() == "kjit_assertion_failed")
      edit(*end).before =
          ", " + site_of(call->getRParenLoc(), context_->getSourceManager(), options_->roots);
    return true;
  }

  /// The user's functions are not called from outside, and C linkage would let them collide with
  /// CUDA's and libc's.
  bool VisitLinkageSpecDecl(LinkageSpecDecl* linkage) {
    const auto start = tokens_->index_of(linkage->getExternLoc());
    if (start && !linkage->hasBraces() &&
        !in_library(context_->getSourceManager(), linkage->getExternLoc())) {
      const bool only_declares =
          llvm::any_of(linkage->decls(), [](const Decl* decl) { return isa<VarDecl>(decl); });
      erase(*start + (only_declares ? 1 : 0), *start + 2);
    }
    return true;
  }

  bool VisitAnnotateAttr(AnnotateAttr* attribute) {
    const auto first = tokens_->index_of(attribute->getRange().getBegin());
    const auto last = tokens_->index_of(attribute->getRange().getEnd());
    if (!first || !last || !attribute->getAnnotation().starts_with(annotation_prefix)) return true;
    erase(*first, *last + (tokens_->is(*last + 1, tok::comma) ? 2 : 1));
    std::size_t before = *first - 1;
    std::size_t after = *last + 1;
    while (edits_->at(before).erased) --before;
    while (edits_->at(after).erased) ++after;
    if (tokens_->is(before, tok::l_square) && tokens_->is(after, tok::r_square))
      erase(before - 1, after + 2);
    return true;
  }

  bool VisitAttributedStmt(AttributedStmt* statement) {
    const auto loop = tokens_->index_of(statement->getSubStmt()->getBeginLoc());
    for (const Attr* attribute : statement->getAttrs()) {
      const auto* hint = dyn_cast<LoopHintAttr>(attribute);
      if (!loop || hint == nullptr ||
          (hint->getOption() != LoopHintAttr::Unroll &&
           hint->getOption() != LoopHintAttr::UnrollCount)) {
        continue;
      }
      std::string& pragma = edit(*loop).pragma;
      pragma = hint->getState() == LoopHintAttr::Disable ? "#pragma unroll 1" : "#pragma unroll";
      const Expr* count = hint->getValue();
      if (hint->getState() == LoopHintAttr::Numeric && count != nullptr &&
          !count->isValueDependent()) {
        pragma += fmt::format(" {}", count->EvaluateKnownConstInt(*context_).getExtValue());
      }
    }
    return true;
  }

  bool TraverseNestedNameSpecifierLoc(NestedNameSpecifierLoc name) {
    if (name && name.getNestedNameSpecifier()->getKind() == NestedNameSpecifier::Global) {
      if (const auto at = tokens_->index_of(name.getBeginLoc()))
        edit(*at).after = fmt::format("{}::", program_namespace);
    }
    return RecursiveASTVisitor::TraverseNestedNameSpecifierLoc(name);
  }

  /// The visitor leaves out the qualifier of a namespace alias.
  bool VisitNamespaceAliasDecl(NamespaceAliasDecl* alias) {
    return TraverseNestedNameSpecifierLoc(alias->getQualifierLoc());
  }

 private:
  Edit& edit(std::size_t token) { return edits_->by_token[token]; }

  /// Several declarators may share the token.
  void specify(std::size_t token, const char* specifier) {
    if (edit(token).before.find(specifier) == std::string::npos) edit(token).before += specifier;
  }

  /// Clang folds `const float a = 1, b = 2 * a;`, but NVRTC needs both to be constexpr.
  void promote(const VarDecl& variable) {
    const auto start = tokens_->index_of(variable.getInnerLocStart());
    if (start && variable.getType().isConstant(*context_) && !variable.hasAttr<ConstInitAttr>())
      specify(*start, "constexpr ");
  }

  bool promote_constants_in(const Stmt* code) {
    if (code == nullptr || isa<UnaryExprOrTypeTraitExpr, LambdaExpr>(code)) return false;
    bool has_any = false;
    for (const Stmt* child : code->children()) has_any |= promote_constants_in(child);
    const auto* name = dyn_cast<DeclRefExpr>(code);
    const auto* variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
    if (variable == nullptr || variable->isUsableInConstantExpressions(*context_) ||
        variable->getAnyInitializer(variable) == nullptr)
      return has_any;
    if (promoted_.insert(variable).second) {
      promote_constants_in(variable->getInit());
      promote(*variable);
    }
    return true;
  }

  void erase(std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; ++at) edit(at).erased = true;
  }

  Edits* edits_;
  const EditOptions* options_;
  std::set<const VarDecl*> promoted_;
  std::set<std::size_t> done_;
  const Tokens* tokens_;
  ASTContext* context_;
};

}  // namespace

const Edit& Edits::at(std::size_t token) const {
  static const Edit none;
  const auto found = by_token.find(token);
  return found != by_token.end() ? found->second : none;
}

Edits find_edits(const Tokens& tokens, ASTContext& context, const EditOptions& options) {
  Edits edits;
  Editor(edits, tokens, context, options).TraverseAST(context);
  if (options.check_bounds)
    IndexMarker(edits, tokens, context.getSourceManager(), options.roots).TraverseAST(context);
  return edits;
}

}  // namespace kjit
