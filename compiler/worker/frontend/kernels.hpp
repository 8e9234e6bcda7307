#pragma once

#include <string>
#include <vector>

#include "compiler/artifact/protocol/lowered.hpp"

namespace clang {
class Decl;
class FunctionDecl;
class Sema;
class VarDecl;
}  // namespace clang

namespace kjit {

/// Source to put after the user's, which makes Clang resolve and instantiate each expression.
std::string name_expression_source(const std::vector<std::string>& expressions);

struct FoundKernel {
  const clang::FunctionDecl* function;
  /// Has its signature and `same_as`.
  LoweredKernel lowered;
};

struct FoundKernels {
  std::vector<FoundKernel> kernels;
  std::vector<KernelTemplate> templates;
  /// Each declaration of a [[kjit::global]].
  std::vector<const clang::VarDecl*> variables;
};

/// Finds the plain kernels and those that `expressions` name, and reports any that the host could
/// not launch.
FoundKernels find_kernels(clang::Sema& sema, const std::vector<std::string>& expressions);

}  // namespace kjit
