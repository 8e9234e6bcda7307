#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/artifact/image/image.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit {

/// What a compiler made of a source, and said about the kernels that it was asked about.
struct Answers {
  bool succeeded = false;
  Diagnostics said;
  /// Empty for LTO IR.
  std::string ptx;
  std::string binary;
  /// One for each name asked about, less its `signature.name`.
  std::vector<EntryPoint> kernels;
  /// What the PTX leaves out.
  Image tile_code;
};

/// Compiles plain CUDA with `ask`, and describes all its kernels. Throws CompileError.
///
/// A kernel must be named before the compile that describes it. Most are found by a scan; one that
/// a macro or a header hides shows up in the PTX, and costs a second compile.
Artifact build_plain(const Job& job, const SourceFiles& files,
                     const std::function<Answers(const std::vector<std::string>& names)>& ask);

/// Throws the failure as a CompileFailure.
Artifact artifact_of(const Job& job, Answers answers);

}  // namespace kjit
