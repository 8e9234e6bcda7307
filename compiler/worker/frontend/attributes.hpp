#pragma once

namespace clang {
class Decl;
class FunctionDecl;
}  // namespace clang

// The dialect's attributes. Clang learns them from this file's registrations, and keeps each on its
// declaration as an annotation.
namespace kjit {

inline constexpr const char* annotation_prefix = "kjit::";

/// Whether the function, or the template that it specialises, is marked [[kjit::kernel]].
bool is_kernel(const clang::FunctionDecl& function);

}  // namespace kjit
