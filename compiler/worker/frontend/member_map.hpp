#pragma once

#include <clang/AST/Type.h>

#include "compiler/artifact/member_map.hpp"

namespace kjit {

/// Where a union's members disagree, the bytes are `member::other`.
MemberMap map_members(const clang::ASTContext& context, clang::QualType type);

}  // namespace kjit
