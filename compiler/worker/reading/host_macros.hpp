#pragma once

#include <clang/Lex/Preprocessor.h>

#include <string>
#include <vector>

namespace kjit::reading {

/// The macros that a C++ compiler for this machine has of itself, as `#define` lines.
struct HostMacros {
  /// Those of the standard, which NVRTC has too.
  std::string of_language;
  /// The others, which nvcc has from g++; and nvcc's own.
  std::string of_nvcc;
  std::vector<std::string> names_of_nvcc;
};

/// `preprocessor` is set up for the standard of that year, and has not started.
const HostMacros& host_macros(clang::Preprocessor& preprocessor, int standard);

}  // namespace kjit::reading
