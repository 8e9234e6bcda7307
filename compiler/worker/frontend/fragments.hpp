#pragma once

#include <map>
#include <string>

#include "compiler/artifact/lowered.hpp"
#include "compiler/worker/frontend/units.hpp"

namespace clang {
class Preprocessor;
}

namespace kjit {

/// NVRTC takes only ASCII in names, so `α` becomes `_xce_xb1`.
std::string in_ascii(std::string_view name);

/// Prints units as CUDA. It keeps the user's line breaks and spacing, and changes few tokens:
///
///   [[kjit::kernel]] void k() { ::f(N); }   __device__ void k() { ::kjit_program::f(4); }
class FragmentPrinter {
 public:
  /// Files that printed lines come from are added to `files`.
  FragmentPrinter(const Units& units, clang::ASTContext& context,
                  const clang::Preprocessor& preprocessor, const Roots& roots,
                  std::vector<RootedPath>& files);

  Fragment print(const Unit& unit);

  /// The tokens [begin, end) on one line.
  std::string print_inline(std::size_t begin, std::size_t end) const;

  LineOrigin origin_of(clang::SourceLocation location);

 private:
  class Editor;

  struct Edit {
    std::string pragma;  // A line of its own before the token.
    std::string before;
    std::string after;
    bool erased = false;
  };

  const Edit& edit_at(std::size_t token) const;
  std::string spell(std::size_t at, std::optional<std::size_t> previous) const;
  std::size_t indent_at(std::size_t token) const;
  bool starts_line(std::size_t at, std::size_t previous, int open_brackets) const;

  const Tokens* tokens_;
  const clang::Preprocessor* preprocessor_;
  const Roots* roots_;
  std::vector<RootedPath>* files_;
  std::map<std::size_t, Edit> edits_;
  std::map<std::size_t, std::string> natives_;
};

}  // namespace kjit
