#pragma once

#include <string>

#include "compiler/artifact/protocol/request.hpp"

// Where CUDA toolkits are installed, and how each kind of installation lays its files out.
namespace kjit {

/// What a toolkit's code must run on. Zero stands for what is not known.
struct Gpus {
  /// 13000 for CUDA 13.0.
  int driver_version = 0;
  /// 90 for 9.0.
  int oldest_capability = 0;

  bool operator==(const Gpus&) const = default;
};

/// What says where a toolkit may be. Any may be empty.
struct ToolkitClues {
  /// If given, the only place.
  std::string chosen;
  std::string cuda_home;
  std::string cuda_path;
  /// The folders of PATH, one of which may hold nvcc.
  std::string path;
  /// The toolkit that was installed with kjit, and the one that kjit was built with.
  std::string own;
  std::string built_with;
  std::string virtual_env;
  std::string conda_prefix;
  /// Where `pip install --user` installs.
  std::string python_user_base;
  /// What holds `usr` and `opt`.
  std::string root = "/";
  Gpus gpus;
  /// A library to ask for its version, if `gpus` lacks that and the choice depends on it.
  std::string driver;

  bool operator==(const ToolkitClues&) const = default;
};

/// The first toolkit with NVRTC 12.4 or later that suits the GPUs; if none does, the first of all.
/// Throws a CompileError that lists where it looked.
ToolkitPaths search_for_toolkit(const ToolkitClues& clues);

/// Why the toolkit that the search gave does not suit the GPUs, and the way out; empty if it does.
std::string misfit_of(const ToolkitPaths& found, const ToolkitClues& clues);

}  // namespace kjit
