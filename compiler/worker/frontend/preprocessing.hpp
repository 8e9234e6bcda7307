#pragma once

#include <set>
#include <string>

#include "compiler/worker/frontend/precompiled.hpp"
#include "compiler/worker/source_files.hpp"

namespace clang {
class Preprocessor;
class Token;
}  // namespace clang

namespace kjit {

/// What a parse has seen of the preprocessor's work.
struct Preprocessing {
  /// The standard headers that qualified names asked for before anything had included them.
  std::set<std::string> missing_headers;
  /// Those that other names may have meant, after `using namespace std` or an alias of it.
  std::set<std::string> likely_headers;
  bool has_expanded_assert = false;
  bool has_named_its_file = false;
};

/// Watches a parse, and adjusts three things. Included files are decoded as text, and embedded ones
/// are not. The source's macros do not reach into the library's headers. A pragma that
/// asks for other arithmetic, and that Clang would ignore, is a warning.
class PreprocessorWatch {
 public:
  PreprocessorWatch(clang::Preprocessor& preprocessor, SourceFiles& files,
                    const PrecompiledLibrary& library, Preprocessing& seen);

  /// To be given each token that the parser gets.
  void see(const clang::Token& token);

 private:
  void imply(std::string_view header, const clang::Token& token, std::set<std::string>& headers);

  clang::Preprocessor* preprocessor_;
  const PrecompiledLibrary* library_;
  Preprocessing* seen_;
  std::set<std::string, std::less<>> entered_headers_;
  /// The last name, if it was the last token or only `::` came since.
  std::string_view name_;
  bool is_after_scope_ = false;
  bool has_opened_std_ = false;
  std::set<std::string_view> scopes_;
  std::set<std::string_view> unqualified_;
};

}  // namespace kjit
