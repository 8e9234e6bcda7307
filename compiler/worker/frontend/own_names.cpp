#include "compiler/worker/frontend/own_names.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclLookups.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Lex/Token.h>

#include "compiler/worker/frontend/diagnostics.hpp"

namespace kjit {
namespace {

using namespace clang;

NamespaceDecl* namespace_named(ASTContext& context, const std::string& name) {
  return context.getTranslationUnitDecl()
      ->lookup(&context.Idents.get(name))
      .find_first<NamespaceDecl>();
}

void add_rivals(const DeclContext& scope, std::set<std::string>& names) {
  for (const Decl* decl : scope.noload_decls()) {
    if (decl->isFromASTFile() ||
        in_library(decl->getASTContext().getSourceManager(), decl->getLocation()))
      continue;
    if (const auto* pal = dyn_cast<FriendDecl>(decl)) decl = pal->getFriendDecl();
    if (const auto* family = dyn_cast_or_null<TemplateDecl>(decl))
      decl = family->getTemplatedDecl();
    if (isa_and_nonnull<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(decl))
      add_rivals(*cast<DeclContext>(decl), names);
    const auto* function = dyn_cast_or_null<FunctionDecl>(decl);
    if (function != nullptr && !isa<CXXMethodDecl>(function) &&
        function->getIdentifier() != nullptr &&
        llvm::is_contained({"abs", "ceil", "clamp", "floor", "group", "lerp", "max", "min", "rsqrt",
                            "sincos", "solve"},
                           function->getName()))
      names.insert(function->getNameAsString());
  }
}

}  // namespace

std::set<std::string> rival_names(ASTContext& context) {
  std::set<std::string> names;
  add_rivals(*context.getTranslationUnitDecl(), names);
  return names;
}

void Mirrors::see(Token& token, ASTContext& context) {
  if (hidden_->empty()) return;
  const auto reflect = [&](const Mirror& mirror, DeclarationName name) {
    if (hidden_->contains(name.getAsString())) return;
    for (NamedDecl* decl : llvm::to_vector(mirror.original->lookup(name))) {
      if (!llvm::is_contained(mirror.image->lookup(name), decl))
        mirror.image->makeDeclVisibleInContext(decl);
    }
  };
  // A header that is included later may have added to the namespace.
  if (token.is(tok::identifier)) {
    for (const Mirror& mirror : mirrors_) reflect(mirror, token.getIdentifierInfo());
  }
  if (words_ == 2 && token.is(tok::identifier)) {
    const std::string name = token.getIdentifierInfo()->getName().str();
    if (NamespaceDecl* image = namespace_named(context, "kjit_mirror_of_" + name)) {
      const Mirror mirror = mirrors_.emplace_back(Mirror{namespace_named(context, name), image});
      std::vector<DeclarationName> names;
      const auto all = mirror.original->lookups();
      for (auto each = all.begin(); each != all.end(); ++each)
        names.push_back(each.getLookupName());
      for (const DeclarationName each : names) reflect(mirror, each);
      token.setIdentifierInfo(image->getIdentifier());
    }
  }
  if (token.is(tok::kw_using)) {
    words_ = 1;
  } else if (!token.is(tok::coloncolon) || words_ != 2) {
    words_ = words_ == 1 && token.is(tok::kw_namespace) ? 2 : 0;
  }
}

std::set<std::string> overloaded_c_names(ASTContext& context) {
  std::set<std::string> names;
  const NamespaceDecl* library = namespace_named(context, "kjit_library");
  for (const Decl* decl : context.getTranslationUnitDecl()->noload_decls()) {
    const FunctionDecl* function = decl->getAsFunction();
    if (function != nullptr && !function->isImplicit() && function->getIdentifier() != nullptr &&
        !library->lookup(function->getDeclName()).empty() &&
        !in_library(context.getSourceManager(), decl->getLocation()))
      names.insert(function->getNameAsString());
  }
  return names;
}

}  // namespace kjit
