#pragma once

// A .kjb file: a module's code for several targets. These are the live types, which may change:
// each stored format has a frozen reader that converts to them.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "compiler/artifact/names/deduction.hpp"
#include "compiler/artifact/winner.hpp"

namespace kjit {

struct Bundle {
  /// Plain CUDA has one artifact for each target. The dialect has one for each target, kernel and
  /// variant, and its CPU targets are `cpu:` and an instruction set.
  bool is_dialect = false;
  bool checks_bounds = false;
  std::vector<Artifact> artifacts;
  std::vector<ModuleVariable> variables;
  std::vector<KernelTemplate> templates;
  /// The name under which a kernel is held, by the spelling that deduction gives.
  std::map<std::string, std::string> aliases;
  std::vector<Winner> winners{};
  /// A whole bundle for each set of macros that the winners need, by `macros_text`.
  std::map<std::string, std::string> with_macros{};
};

/// By the first bytes alone.
bool is_bundle(std::string_view bytes);

/// In the newest format.
std::string write_bundle(const Bundle& bundle);

/// Throws a LoadError that says what is wrong with the bytes.
Bundle read_bundle(std::string_view bytes);

inline constexpr std::string_view cpu_prefix = "cpu:";

}  // namespace kjit
