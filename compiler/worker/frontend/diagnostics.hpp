#pragma once

#include <clang/Basic/Diagnostic.h>

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/artifact/protocol/diagnostic.hpp"

namespace kjit {

/// Whether the token at `location` was written, or its macro used, in one of kjit's own headers.
bool in_library(const clang::SourceManager& sources, clang::SourceLocation location);

/// Reports a breach of the dialect's rules.
void report_error(clang::DiagnosticsEngine& diagnostics, clang::SourceLocation location,
                  const std::string& message);

/// Collects Clang's diagnostics, and tells them in terms of the user's own files: one that arises
/// inside kjit's headers moves to the user's line that led there.
class DiagnosticLog : public clang::DiagnosticConsumer {
 public:
  /// What follows the first `source_size` bytes of the main file is name expressions.
  explicit DiagnosticLog(std::size_t source_size) : source_size_(source_size) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& info) override;

  /// For what has no place that Clang knows. It is dropped if it was said already.
  void add(Diagnostic diagnostic);

  bool has_errors() const { return said_.first_error() != nullptr; }

  /// What Clang said of a function that ends here and may return no value; null if it said nothing.
  /// That is an error only if a kernel reaches the function.
  const std::string* missing_return_at(clang::SourceLocation end) const;

  /// The names of which Clang found one meaning in the library, and one in the source.
  const std::set<std::string>& contested_names() const { return contested_; }

  /// The files that Clang refused for their byte-order mark.
  const std::set<std::string>& files_with_marks() const { return files_with_marks_; }

  /// The warnings. Throws CompileFailure if there was an error.
  std::string text_or_throw() const;

 private:
  /// With no file when it is not in the user's source.
  Diagnostic locate(const clang::SourceManager& sources, clang::SourceLocation location) const;

  void watch_ambiguities(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& info);

  std::size_t source_size_;
  Diagnostics said_;
  /// The error or warning that further notes belong to.
  std::size_t head_ = 0;
  bool drops_notes_ = false;
  std::map<clang::SourceLocation, std::string> missing_returns_;
  /// The name that the last error found ambiguous, and where its notes have pointed so far.
  struct Ambiguity {
    std::string name;
    bool is_librarys = false;
    bool is_sources = false;
  } ambiguity_;
  std::set<std::string> contested_;
  std::set<std::string> files_with_marks_;
};

}  // namespace kjit
