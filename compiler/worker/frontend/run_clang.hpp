#pragma once

#include <string>
#include <vector>

#include "compiler/worker/source_files.hpp"

namespace clang {
class FrontendAction;
}

namespace kjit {

/// Runs a Clang action on `text`, which stands at `files.main_path()`, and returns the warnings.
/// `arguments` are those of `clang -cc1`. Clang sees no file but through `files`.
/// Throws CompileError.
std::string run_clang(clang::FrontendAction& action, const std::string& text,
                      const std::vector<std::string>& arguments, SourceFiles& files);

}  // namespace kjit
