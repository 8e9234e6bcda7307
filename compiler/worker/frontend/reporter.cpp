#include "compiler/worker/frontend/reporter.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/core.h>

#include "support/text.hpp"

namespace kjit {
namespace {

using namespace clang;

constexpr const char* no_mutable_globals =
    "the dialect has no mutable global or static variables; make it constexpr, mark it "
    "[[kjit::global]], or pass in a View";
constexpr const char* no_dynamic_globals =
    "a global or static constant needs a value that is known at compile time; make it constexpr, "
    "or a function";

/// The first local variable of that class in `code`.
const VarDecl* local_of_class(const Stmt* code, const CXXRecordDecl* record) {
  if (code == nullptr) return nullptr;
  if (const auto* declaration = dyn_cast<DeclStmt>(code)) {
    for (const Decl* each : declaration->decls()) {
      const auto* variable = dyn_cast<VarDecl>(each);
      if (variable != nullptr && variable->getType()->getAsCXXRecordDecl() == record)
        return variable;
    }
  }
  for (const Stmt* child : code->children()) {
    if (const VarDecl* found = local_of_class(child, record)) return found;
  }
  return nullptr;
}

std::string without_comments(const std::string& line, const LangOptions& language) {
  Lexer lexer({}, language, line.data(), line.data(), line.data() + line.size());
  std::string code;
  const char* end = line.data();
  for (Token token; lexer.LexFromRawLexer(token), token.isNot(tok::eof);
       end = lexer.getBufferLocation()) {
    const char* begin = lexer.getBufferLocation() - token.getLength();
    const StringRef gap(end, static_cast<std::size_t>(begin - end));
    code.append(gap.trim().empty() ? gap : " ").append(begin, token.getLength());
  }
  return code;
}

}  // namespace

bool is_constant(const VarDecl& variable) {
  const QualType type = variable.getType();
  const CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return type.getNonReferenceType().isConstant(variable.getASTContext()) &&
         variable.getTLSKind() == VarDecl::TLS_None &&
         (record == nullptr || !record->hasDefinition() || !record->hasMutableFields());
}

ir::Place Reporter::place_of(clang::SourceLocation location) const {
  const SourceManager& sources = context_->getSourceManager();
  if (location.isInvalid() || in_library(sources, location)) return {};
  const PresumedLoc presumed = sources.getPresumedLoc(sources.getFileLoc(location));
  return {presumed.getFilename(), presumed.getLine(), presumed.getColumn()};
}

kjit::SourceLocation Reporter::where(const ir::Place& place) const {
  const ir::Place& known = place.line != 0 ? place : kernel_;
  const auto line = static_cast<int>(known.line);
  return {SourceFiles::without_virtual_folders(known.file), line,
          static_cast<int>(std::max(known.column, 1U)), files_->line_in(known.file, line)};
}

void Reporter::error(const ir::Place& place, const std::string& message) {
  log_->add({kjit::Diagnostic::Severity::error, message, where(place)});
}

void Reporter::warn(const ir::Remark& remark) {
  log_->add({kjit::Diagnostic::Severity::warning, remark.text, where(remark.place)});
}

void Reporter::refuse_recursion(ir::Place place, const ValueDecl* function) {
  // A destructor is called at a closing brace, which would say little.
  if (const auto* destructor = dyn_cast_or_null<CXXDestructorDecl>(function)) {
    if (const VarDecl* local = local_of_class(destructor->getBody(), destructor->getParent()))
      place = place_of(local->getLocation());
  }
  error(place,
        fmt::format("the dialect has no recursion, unless constants decide its depth, and this "
                    "call leads back to '{}'; use a loop, or a template with a decreasing argument",
                    function != nullptr ? function->getNameAsString() : "itself"));
}

void Reporter::refuse_variable(const ir::Place& place, const ValueDecl* decl) {
  const auto* variable = dyn_cast_or_null<VarDecl>(decl);
  if (variable == nullptr) return error(place, no_dynamic_globals);
  if (variable->hasDefinition() == VarDecl::DeclarationOnly)
    return error(place, fmt::format("'{}' is used but never defined", variable->getNameAsString()));
  const ir::Place declared = place_of(variable->getLocation());
  error(declared.line != 0 ? declared : place,
        is_constant(*variable) ? no_dynamic_globals : no_mutable_globals);
}

void Reporter::refuse(const ir::Remark& remark) {
  using Kind = ir::Remark::Kind;
  if (remark.kind == Kind::message) return error(remark.place, remark.text);
  const ValueDecl* decl = translation_->decl_of(remark.text);
  if (remark.kind == Kind::recursion) return refuse_recursion(remark.place, decl);
  if (remark.kind == Kind::variable) return refuse_variable(remark.place, decl);
  error(remark.place,
        fmt::format("'{}' is called but never defined; a kernel can call only what its source or "
                    "headers define",
                    decl != nullptr ? decl->getNameAsString() : remark.text));
}

std::string Reporter::describe_site(const ir::Place& place) const {
  constexpr std::size_t longest = 200;
  const kjit::SourceLocation site = where(place);
  const std::string code = without_comments(site.source_line, context_->getLangOpts());
  return fmt::format("{}:{}\n{}", to_rooted(files_->roots(), site.file).path, site.line,
                     trimmed(code).substr(0, longest));
}

}  // namespace kjit
