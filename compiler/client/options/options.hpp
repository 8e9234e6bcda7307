#pragma once

#include <filesystem>

#include "compiler/artifact/protocol/request.hpp"
#include "compiler/client/options/flag_summary.hpp"
#include "kjit/compile_options.hpp"
#include "kjit/target.hpp"

namespace kjit {

/// A source and its options, checked, and in the one form that keys and compilers see.
struct Input {
  Source source;
  Roots roots;
  bool specialize = true;
  Checks checks{};
  bool is_for_debugger = false;
  bool runs_gpu_code_on_cpu = false;
  int max_variants = 0;
  bool strict_math = false;
  Widen widen = Widen::gpus;
  bool uses_nvcc = false;
  /// One from an `-arch` flag, or none.
  std::vector<Target> targets;
  FlagSummary flags;
};

/// `file` is where `text` was read from; for a source given as text it is a bare default name.
/// Throws ArgumentError.
Input make_input(std::string text, const std::filesystem::path& file,
                 const CompileOptions& options);

/// Takes out, with a warning, the flags that are only for plain CUDA.
Input suit_to_dialect(Input input);

/// The flags that the linker would follow for code that is already compiled, and a warning of the
/// others. `has_lto` says whether it leaves any code to generate.
FlagSummary flags_for_prebuilt(const CompileOptions& options, bool has_lto);

/// Those of the options, and those for every module.
Checks wanted_checks(const CompileOptions& options);

/// Such as `bounds,nan`; empty for none.
std::string names_of(const Checks& checks);

}  // namespace kjit
