#pragma once

namespace clang {
class AnnotateAttr;
class FunctionDecl;
class VarDecl;
}  // namespace clang

// The dialect's attributes. Clang learns them from this file's registrations, and keeps each on its
// declaration as an annotation.
namespace kjit {

/// Whether the function, or the template that it specialises, is marked [[kjit::kernel]].
bool is_kernel(const clang::FunctionDecl& function);

/// Its [[kjit::block(...)]], whose arguments are the sizes; null if it has none.
const clang::AnnotateAttr* block_of(const clang::FunctionDecl& function);

bool is_shared(const clang::VarDecl& variable);
bool is_module_variable(const clang::VarDecl& variable);

}  // namespace kjit
