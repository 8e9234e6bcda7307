#pragma once

#include <map>
#include <string>

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/frontend/edits.hpp"

namespace clang {
class Preprocessor;
}

namespace kjit {

/// Prints units with their edits. It keeps the user's line breaks and spacing.
class FragmentPrinter {
 public:
  /// Files that printed lines come from are added to `files`.
  FragmentPrinter(const Tokens& tokens, const Edits& edits, const clang::Preprocessor& preprocessor,
                  const Roots& roots, std::vector<RootedPath>& files);

  Fragment print(const Unit& unit);

  /// The tokens [begin, end) on one line.
  std::string print_inline(std::size_t begin, std::size_t end) const;

  LineOrigin origin_of(clang::SourceLocation location);

 private:
  std::string spell(std::size_t at, std::optional<std::size_t> previous) const;
  std::size_t indent_at(std::size_t token) const;
  bool starts_line(std::size_t at, std::size_t previous, int open_brackets) const;

  const Tokens* tokens_;
  const Edits* edits_;
  const clang::Preprocessor* preprocessor_;
  const Roots* roots_;
  std::vector<RootedPath>* files_;
};

}  // namespace kjit
