#pragma once

#include <map>
#include <vector>

#include "compiler/artifact/artifact.hpp"

namespace clang {
class Sema;
class VarDecl;
}  // namespace clang

namespace kjit {

class Translation;

struct VariableLayout {
  std::vector<ModuleVariable> variables;
  /// By symbol.
  std::map<std::string, std::uint64_t, std::less<>> offsets;
};

/// Lays the [[kjit::global]] variables out in one buffer, and computes their initial bytes.
///
///   [[kjit::global]] short a = 1; [[kjit::global]] float b[2];   a at 0 is 01, b at 16 is zero
VariableLayout lay_out_variables(clang::Sema& sema,
                                 const std::vector<const clang::VarDecl*>& variables,
                                 Translation& translation);

}  // namespace kjit
