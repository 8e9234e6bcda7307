#pragma once

#include <clang/AST/Type.h>

#include "compiler/artifact/protocol/lowered.hpp"

namespace clang {
class ClassTemplateSpecializationDecl;
class FunctionTemplateDecl;
class ParmVarDecl;
class Sema;
}  // namespace clang

// The dialect's types as the host sees them. What cannot be passed is reported.
namespace kjit {

/// Null unless `type` is a `kjit::View`.
const clang::ClassTemplateSpecializationDecl* as_view(clang::QualType type);

DType dtype_of(clang::Sema& sema, clang::QualType type, clang::SourceLocation location);

///   View<const float, 2> x   x is a read-only rank-2 view of float
///
/// `members` gains an item for each leaf.
Parameter describe_parameter(clang::Sema& sema, const clang::ParmVarDecl& declared,
                             std::vector<MemberMap>& members);

/// Empty unless `dtype` is an ordinary struct, of a size that is worth a map.
MemberMap members_of(const clang::ASTContext& context, clang::QualType type, DType dtype);

/// All but its name.
KernelTemplate describe_template(const clang::FunctionTemplateDecl& kernel);

}  // namespace kjit
