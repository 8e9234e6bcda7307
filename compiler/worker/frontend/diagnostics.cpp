#include "compiler/worker/frontend/diagnostics.hpp"

#include <clang/AST/DeclarationName.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>

#include <algorithm>

#include "compiler/artifact/protocol/diagnostic.hpp"
#include "compiler/worker/source_files.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

/// Clang's message, with the dialect's reason where Clang's own advice would mislead.
std::string message_of(const clang::Diagnostic& info) {
  llvm::SmallString<256> buffer;
  info.FormatDiagnostic(buffer);
  std::string message = SourceFiles::without_virtual_folders(std::string(buffer));
  replace_all(message, std::string(SourceFiles::builtin_folder) + "/dialect/", "");
  switch (info.getID()) {
    case clang::diag::err_need_header_before_typeid:
      return "the dialect has no RTTI; tell types apart with a template or a tag field";
    case clang::diag::err_capture_non_automatic_variable:
      return message + "; a lambda sees shared and global variables without capturing them";
    case clang::diag::err_pp_file_not_found:
      return message +
             "; add its folder to the include path. Of the standard library, the dialect has "
             "only its own few headers, and no host-only ones";
    default:
      return message;
  }
}

bool is_missing_return(const clang::Diagnostic& info) {
  namespace diag = clang::diag;
  return llvm::is_contained<unsigned>(
      {diag::warn_falloff_nonvoid_function, diag::warn_maybe_falloff_nonvoid_function,
       diag::warn_falloff_nonvoid_lambda, diag::warn_maybe_falloff_nonvoid_lambda},
      info.getID());
}

/// Within the library, these only retrace its own calls.
bool is_backtrace(const clang::Diagnostic& info) {
  namespace diag = clang::diag;
  return llvm::is_contained<unsigned>(
      {diag::note_function_template_spec_here, diag::note_template_member_function_here,
       diag::note_template_class_instantiation_here,
       diag::note_template_type_alias_instantiation_here},
      info.getID());
}

}  // namespace

bool in_library(const clang::SourceManager& sources, clang::SourceLocation location) {
  return sources.getFilename(sources.getExpansionLoc(location))
      .starts_with(SourceFiles::builtin_folder);
}

void report_error(clang::DiagnosticsEngine& diagnostics, clang::SourceLocation location,
                  const std::string& message) {
  diagnostics.Report(location, diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0"))
      << message;
}

Diagnostic DiagnosticLog::locate(const clang::SourceManager& sources,
                                 clang::SourceLocation location) const {
  if (location.isInvalid() || in_library(sources, location)) return {};
  const auto [file, offset] = sources.getDecomposedLoc(location);
  if (!sources.getFileEntryRefForID(file)) return {};  // The command line, or a pasted token.
  const std::string_view text = sources.getBufferData(file);
  const std::string line(line_of(text, static_cast<int>(sources.getLineNumber(file, offset))));
  const clang::PresumedLoc presumed = sources.getPresumedLoc(location);
  const auto column = static_cast<int>(presumed.getColumn());
  if (file == sources.getMainFileID() && offset > source_size_) {
    const std::string name(name_expression_file);
    return {.where = presumed.getLine() == 1 ? SourceLocation{name, 1, column, line}
                                             : SourceLocation{name},
            .is_in_name_expression = true};
  }
  return {.where = {SourceFiles::without_virtual_folders(presumed.getFilename()),
                    static_cast<int>(presumed.getLine()), column, line}};
}

void DiagnosticLog::watch_ambiguities(clang::DiagnosticsEngine::Level level,
                                      const clang::Diagnostic& info) {
  namespace diag = clang::diag;
  if (level != clang::DiagnosticsEngine::Note) {
    ambiguity_ = {};
    if (llvm::is_contained<unsigned>({diag::err_ambiguous_reference, diag::err_ambiguous_tag_hiding,
                                      diag::err_ovl_ambiguous_call, diag::err_addr_ovl_ambiguous},
                                     info.getID()) &&
        info.getArgKind(0) == clang::DiagnosticsEngine::ak_declarationname)
      ambiguity_.name =
          clang::DeclarationName::getFromOpaqueInteger(info.getRawArg(0)).getAsString();
  } else if (!ambiguity_.name.empty() && info.getLocation().isValid() && !is_backtrace(info)) {
    (in_library(info.getSourceManager(), info.getLocation()) ? ambiguity_.is_librarys
                                                             : ambiguity_.is_sources) = true;
    if (ambiguity_.is_librarys && ambiguity_.is_sources) contested_.insert(ambiguity_.name);
  }
}

void DiagnosticLog::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                     const clang::Diagnostic& info) {
  using Severity = Diagnostic::Severity;
  DiagnosticConsumer::HandleDiagnostic(level, info);
  watch_ambiguities(level, info);
  if (info.getID() == clang::diag::err_unsupported_bom)
    files_with_marks_.insert(info.getArgStdStr(1));
  drops_notes_ = level == clang::DiagnosticsEngine::Note ? drops_notes_ : is_missing_return(info);
  if (is_missing_return(info)) missing_returns_[info.getLocation()] = message_of(info);
  if (drops_notes_) return;
  Diagnostic next;
  SourceLocation in_macro;
  if (info.hasSourceManager() && info.getLocation().isValid()) {
    const clang::SourceManager& sources = info.getSourceManager();
    const clang::SourceLocation used = sources.getFileLoc(info.getLocation());
    const clang::SourceLocation spelled = sources.getSpellingLoc(info.getLocation());
    next = locate(sources, used);
    if (spelled != used) in_macro = locate(sources, spelled).where;
  }
  next.message = message_of(info);
  std::vector<Diagnostic>& all = said_.all;
  if (level != clang::DiagnosticsEngine::Note) {
    next.severity = level >= clang::DiagnosticsEngine::Error ? Severity::error : Severity::warning;
    head_ = all.size();
    all.push_back(std::move(next));
    if (!in_macro.file.empty())
      all.push_back({Severity::note, "expanded from this macro", in_macro});
  } else if (!all.empty() && !next.where.file.empty()) {
    next.severity = Severity::note;
    if (all[head_].where.file.empty()) {
      all[head_].where = next.where;
      all[head_].is_in_name_expression = next.is_in_name_expression;
    } else {
      all.push_back(std::move(next));
    }
  } else if (!all.empty() && !is_backtrace(info)) {
    all.push_back({.message = "  note: " + next.message});
  }
}

void DiagnosticLog::add(Diagnostic diagnostic) {
  const std::string text = diagnostic.text();
  if (std::ranges::count(said_.all, text, &Diagnostic::text) == 0)
    said_.all.push_back(std::move(diagnostic));
}

const std::string* DiagnosticLog::missing_return_at(clang::SourceLocation end) const {
  const auto found = missing_returns_.find(end);
  return found != missing_returns_.end() ? &found->second : nullptr;
}

std::string DiagnosticLog::text_or_throw() const {
  if (said_.first_error() != nullptr) throw CompileFailure(said_);
  return said_.text();
}

}  // namespace kjit
