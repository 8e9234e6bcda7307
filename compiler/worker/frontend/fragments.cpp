#include "compiler/worker/frontend/fragments.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/RecursiveASTVisitor.h>
#include <clang/Lex/Preprocessor.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "compiler/worker/frontend/attributes.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit {

using namespace clang;

/// Finds the tokens that must change.
class FragmentPrinter::Editor : public RecursiveASTVisitor<Editor> {
 public:
  Editor(FragmentPrinter& printer, ASTContext& context)
      : printer_(&printer), tokens_(printer.tokens_), context_(&context) {}

  bool VisitFunctionDecl(FunctionDecl* function) {
    const auto start = tokens_->index_of(function->getInnerLocStart());
    if (!start) return true;
    if (function->isExternC() &&
        in_library(context_->getSourceManager(), function->getLocation())) {
      printer_->natives_[*start] = function->getNameAsString();
    } else if (!function->isDefaulted() && !function->isDeleted() &&
               !isa<CXXDeductionGuideDecl>(function)) {
      edit(*start).before = "__device__ ";
    }
    return true;
  }

  bool VisitVarDecl(VarDecl* variable) {
    const auto start = tokens_->index_of(variable->getInnerLocStart());
    const bool is_table = variable->isFileVarDecl() && !variable->isStaticDataMember() &&
                          !variable->getType()->isScalarType() &&
                          !variable->getType()->isReferenceType() && !variable->isTemplated() &&
                          !variable->isInline() &&
                          !isa<VarTemplateSpecializationDecl, DecompositionDecl>(variable);
    if (start && is_table) edit(*start).before = "__device__ ";
    return true;
  }

  /// The user's functions are not called from outside, and C linkage would let them collide with
  /// CUDA's and libc's.
  bool VisitLinkageSpecDecl(LinkageSpecDecl* linkage) {
    const auto start = tokens_->index_of(linkage->getExternLoc());
    if (start && !linkage->hasBraces() &&
        !in_library(context_->getSourceManager(), linkage->getExternLoc()))
      erase(*start, *start + 2);
    return true;
  }

  bool VisitAnnotateAttr(AnnotateAttr* attribute) {
    const auto first = tokens_->index_of(attribute->getRange().getBegin());
    const auto last = tokens_->index_of(attribute->getRange().getEnd());
    if (!first || !last || !attribute->getAnnotation().starts_with(annotation_prefix)) return true;
    erase(*first, *last + (tokens_->is(*last + 1, tok::comma) ? 2 : 1));
    std::size_t before = *first - 1;
    while (printer_->edit_at(before).erased) --before;
    if (tokens_->is(before, tok::l_square) && tokens_->is(*last + 1, tok::r_square))
      erase(before - 1, *last + 3);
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
  Edit& edit(std::size_t token) { return printer_->edits_[token]; }

  void erase(std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at < end; ++at) edit(at).erased = true;
  }

  FragmentPrinter* printer_;
  const Tokens* tokens_;
  ASTContext* context_;
};

std::string in_ascii(std::string_view name) {
  std::string result;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    result += byte < 0x80 ? std::string(1, c) : fmt::format("_x{:02x}", byte);
  }
  return result;
}

FragmentPrinter::FragmentPrinter(const Units& units, ASTContext& context,
                                 const Preprocessor& preprocessor, const Roots& roots,
                                 std::vector<RootedPath>& files)
    : tokens_(&units.tokens()), preprocessor_(&preprocessor), roots_(&roots), files_(&files) {
  Editor(*this, context).TraverseAST(context);
}

const FragmentPrinter::Edit& FragmentPrinter::edit_at(std::size_t token) const {
  static const Edit none;
  const auto found = edits_.find(token);
  return found != edits_.end() ? found->second : none;
}

LineOrigin FragmentPrinter::origin_of(clang::SourceLocation location) {
  const SourceManager& sources = preprocessor_->getSourceManager();
  if (in_library(sources, location)) return {};
  location = sources.getExpansionLoc(location);
  const RootedPath file =
      to_rooted(*roots_, SourceFiles::without_virtual_folders(sources.getFilename(location).str()));
  const auto index = static_cast<std::uint32_t>(std::ranges::find(*files_, file) - files_->begin());
  if (index == files_->size()) files_->push_back(file);
  return {index, static_cast<int>(sources.getExpansionLineNumber(location)),
          static_cast<int>(sources.getExpansionColumnNumber(location))};
}

std::string FragmentPrinter::spell(std::size_t at, std::optional<std::size_t> previous) const {
  const Token& token = (*tokens_)[at];
  const Edit& edit = edit_at(at);
  bool spaced = false;
  if (previous) {
    const Token& last = (*tokens_)[*previous];
    // Tokens that did not touch in the source could form a new one when they touch here.
    const SourceManager& sources = preprocessor_->getSourceManager();
    const bool touched = sources.getSpellingLoc(last.getLocation())
                             .getLocWithOffset(static_cast<int>(last.getLength())) ==
                         sources.getSpellingLoc(token.getLocation());
    const auto stands_alone = [](const Token& t) {
      return t.isOneOf(tok::l_paren, tok::r_paren, tok::l_square, tok::r_square, tok::l_brace,
                       tok::r_brace, tok::comma, tok::semi);
    };
    spaced =
        token.hasLeadingSpace() || token.isAtStartOfLine() ||
        (!touched && !stands_alone(last) && last.isNot(tok::coloncolon) && !stands_alone(token));
  }
  const std::string text = token.is(tok::identifier)
                               ? in_ascii(token.getIdentifierInfo()->getName())
                               : preprocessor_->getSpelling(token);
  return (spaced ? " " : "") + edit.before + text + edit.after;
}

bool FragmentPrinter::starts_line(std::size_t at, std::size_t previous, int open_brackets) const {
  const Token& token = (*tokens_)[at];
  const Token& last = (*tokens_)[previous];
  const SourceManager& sources = preprocessor_->getSourceManager();
  if (token.getLocation().isMacroID() && last.getLocation().isMacroID() && open_brackets == 0 &&
      last.is(tok::semi) && token.isNot(tok::r_brace)) {
    return true;
  }
  const clang::SourceLocation end_of_last = sources.getExpansionRange(last.getLocation()).getEnd();
  const clang::SourceLocation start = sources.getExpansionLoc(token.getLocation());
  return sources.getFileID(start) != sources.getFileID(end_of_last) ||
         sources.getExpansionLineNumber(start) > sources.getExpansionLineNumber(end_of_last);
}

std::size_t FragmentPrinter::indent_at(std::size_t token) const {
  const SourceManager& sources = preprocessor_->getSourceManager();
  const clang::SourceLocation location = sources.getExpansionLoc((*tokens_)[token].getLocation());
  const char* line =
      sources.getCharacterData(location) - (sources.getExpansionColumnNumber(location) - 1);
  return std::strspn(line, " \t");
}

std::string FragmentPrinter::print_inline(std::size_t begin, std::size_t end) const {
  std::string text;
  for (std::size_t at = begin; at < end; ++at)
    text += spell(at, at == begin ? std::nullopt : std::optional(at - 1));
  return text;
}

Fragment FragmentPrinter::print(const Unit& unit) {
  Fragment fragment;
  for (const NamespaceDecl* scope : unit.scopes) {
    fragment.scopes.push_back(fmt::format("{}namespace{}{}", scope->isInline() ? "inline " : "",
                                          scope->isAnonymousNamespace() ? "" : " ",
                                          in_ascii(scope->getName())));
  }
  if (const auto native = natives_.lower_bound(unit.begin);
      native != natives_.end() && native->first < unit.end) {
    fragment.native = native->second;
  }

  const auto append = [&](const std::string& text, const Token& token) {
    const auto lines =
        static_cast<std::size_t>(std::ranges::count(text, '\n')) + (fragment.text.empty() ? 1 : 0);
    if (lines > 0)
      fragment.origins.resize(fragment.origins.size() + lines, origin_of(token.getLocation()));
    fragment.text += text;
  };
  const std::size_t margin = unit.begin < unit.end ? indent_at(unit.begin) : 0;
  std::optional<std::size_t> previous;
  std::vector<int> open_brackets = {0};  // For each open brace.
  for (std::size_t at = unit.begin; at < unit.end; ++at) {
    const Token& token = (*tokens_)[at];
    const Edit& edit = edit_at(at);
    if (edit.erased) continue;
    if (token.is(tok::r_brace)) open_brackets.pop_back();
    if (!edit.pragma.empty()) append('\n' + edit.pragma, token);
    if (previous && (!edit.pragma.empty() || starts_line(at, *previous, open_brackets.back()))) {
      append('\n' + std::string(std::max(indent_at(at), margin) - margin, ' '), token);
      previous.reset();
    }
    append(spell(at, previous), token);
    previous = at;
    if (token.is(tok::l_brace)) open_brackets.push_back(0);
    if (token.isOneOf(tok::l_paren, tok::l_square)) ++open_brackets.back();
    if (token.isOneOf(tok::r_paren, tok::r_square)) --open_brackets.back();
  }
  if (previous) fragment.text += '\n';
  return fragment;
}

}  // namespace kjit
