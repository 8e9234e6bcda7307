#pragma once

#include <vector>

namespace clang {
class ASTContext;
class FunctionDecl;
}  // namespace clang

namespace kjit {

/// Reports each construct that the dialect leaves out, in templates and their instantiations too.
///
///   int* p = new int;   error: the dialect has no heap allocation; ...
///
/// Returns the user's function definitions, instantiations included, for the CallGraph to check.
std::vector<const clang::FunctionDecl*> check_restrictions(clang::ASTContext& context);

}  // namespace kjit
