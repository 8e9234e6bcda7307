#pragma once

#include <string>

#include "compiler/worker/source_files.hpp"

namespace kjit {

/// NVRTC's log in the form that Clang's has.
struct NvrtcLog {
  std::string text;
  SourceLocation first_error;
  /// Whether the first error is in a name expression rather than in the source.
  bool blames_name_expression = false;
};

///   k.cu(6): error: identifier "y" is undefined    k.cu:6:30: error: identifier "y" is undefined
NvrtcLog translate_log(const std::string& log, SourceFiles& files);

}  // namespace kjit
