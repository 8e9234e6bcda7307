#pragma once

#include <filesystem>

#include "compiler/artifact/protocol/request.hpp"
#include "kjit/compile_options.hpp"
#include "kjit/target.hpp"

namespace kjit {

/// A source and its options, checked, and in the one form that keys and compilers see.
struct Input {
  Source source;
  Roots roots;
  bool specialize = true;
  bool check_bounds = false;
  int max_variants = 0;
  bool strict_math = false;
  Widen widen = Widen::gpus;
  bool uses_nvcc = false;
  /// One from an `-arch` flag, or none.
  std::vector<Target> targets;
};

/// `file` is where `text` was read from; for a source given as text it is a bare default name.
/// Throws ArgumentError.
Input make_input(std::string text, const std::filesystem::path& file,
                 const CompileOptions& options);

/// By the options, or else for every module.
bool wants_bounds_checks(const CompileOptions& options);

}  // namespace kjit
