#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/worker/cuda/file_hooks.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"
#include "support/file.hpp"

namespace kjit {

/// This worker's one precompiled header, of the `#include` and `#define` lines that open a source.
///
/// NVRTC checks none of the headers when it uses one. So ours holds none of the user's files, and
/// before each use every look-up that made it is repeated, which also puts them on the job's
/// record.
class Preamble {
 public:
  /// Compiles, with the precompiled header if it fits.
  Nvrtc::Output compile(const Request& request, SourceFiles& files, const Nvrtc::Input& input);

  /// The lines that the last compile would have been much quicker without; else empty.
  std::vector<std::string> take_offer();

  /// Precompiles those, and returns them. Throws CompileError if they do not lend themselves to it.
  std::vector<std::string> precompile(const Request& request, SourceFiles& files);

 private:
  struct Recipe {
    std::string nvrtc;
    /// Where quoted includes are looked for first.
    std::string folder;
    std::vector<std::string> options;
    std::vector<std::string> lines;

    bool operator==(const Recipe&) const = default;
  };

  struct Made {
    Recipe recipe;
    /// In memory, so that nothing is left behind however the worker ends.
    Descriptor file;
    FileSet looked_up;
    std::map<std::string, Digest> toolkit_stamps;
  };

  bool fits(const Recipe& recipe, SourceFiles& files) const;

  std::optional<Made> made_;
  Recipe wanted_;
  /// kjit's headers as that compile saw them, having yielded to its names.
  FileSet own_headers_;
  Recipe refused_;
  bool is_offered_ = false;
};

/// The input, with options that make or use the header at `FileHooks::precompiled_path`.
Nvrtc::Input with_precompiled_header(const Nvrtc& nvrtc, Nvrtc::Input input, bool makes_it);

/// The process's.
Preamble& preamble();

}  // namespace kjit
