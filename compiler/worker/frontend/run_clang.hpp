#pragma once

#include <string>
#include <vector>

#include "compiler/worker/source_files.hpp"

namespace clang {
class FrontendAction;
}

namespace kjit {

class DiagnosticLog;

struct ClangInput {
  /// It stands at `SourceFiles::main_path()`.
  std::string text;
  /// Those of `clang -cc1`.
  std::vector<std::string> arguments;
  /// A precompiled header to start from, or nothing.
  std::string_view precompiled{};
};

/// Runs a Clang action, which sees no file but through `files`, and gets their very bytes. Throws
/// CompileError for a file that cannot be read; all else goes to `log`.
void run_clang(clang::FrontendAction& action, const ClangInput& input, SourceFiles& files,
               DiagnosticLog& log);

}  // namespace kjit
