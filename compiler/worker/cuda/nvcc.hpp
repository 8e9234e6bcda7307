#pragma once

#include "compiler/worker/source_files.hpp"

// Compiling with nvcc, which runs its steps through a shell, so none of the user's text reaches its
// command line: it works in a private folder, on files and links with names of our own.
namespace kjit {

/// A hash of the preprocessed source and of nvcc's version: all that a build depends on, but for
/// its flags. Throws CompileError.
Preprocessed preprocess_with_nvcc(const Request& request, SourceFiles& files);

/// Throws CompileError.
Artifact build_with_nvcc(const Request& request, SourceFiles& files);

}  // namespace kjit
