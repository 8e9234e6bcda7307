#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kjit {

struct PrecompiledLibrary {
  /// kjit_precompiled.h, as Clang stores it.
  std::string_view header;
  /// A line `NAME HEADER` for each further name of `std`. A namespace's ends in `::`.
  std::string_view index;

  /// Empty if the name is precompiled, or unknown.
  std::string_view header_declaring(std::string_view name) const;
};

/// Where the dialect's standard headers lie, with a slash at the end.
std::string library_folder();

/// Clang's arguments for the dialect, which the library and every source must share.
std::vector<std::string> dialect_arguments();

/// Writes the two parts to those files. Throws CompileError.
void precompile_library(const std::string& header_path, const std::string& index_path);

}  // namespace kjit
