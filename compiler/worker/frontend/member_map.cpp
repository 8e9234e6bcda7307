#include "compiler/worker/frontend/member_map.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>

namespace kjit {
namespace {

using namespace clang;

/// 0 for a type that is made of others.
char letter_of(QualType type) {
  if (const CXXRecordDecl* record = type->getAsCXXRecordDecl()) {
    const std::string name = record->getQualifiedNameAsString();
    if (name == "kjit::Half") return member::of_half;
    return name == "kjit::BFloat16" ? member::of_bfloat16 : '\0';
  }
  if (type->isSpecificBuiltinType(BuiltinType::Float)) return member::of_float;
  return type->isSpecificBuiltinType(BuiltinType::Double) ? member::of_double : member::other;
}

void overlay(MemberMap& map, std::uint64_t offset, const MemberMap& part) {
  for (std::size_t i = 0; i < part.size() && offset + i < map.size(); ++i) {
    char& letter = map[offset + i];
    if (part[i] != member::padding)
      letter = letter == member::padding || letter == part[i] ? part[i] : member::other;
  }
}

}  // namespace

MemberMap map_members(const ASTContext& context, QualType type) {
  if (const ConstantArrayType* array = context.getAsConstantArrayType(type)) {
    const MemberMap element = map_members(context, array->getElementType());
    MemberMap all;
    for (std::uint64_t i = 0; i < array->getZExtSize(); ++i) all += element;
    return all;
  }
  const char letter = letter_of(type);
  MemberMap map(static_cast<std::size_t>(context.getTypeSizeInChars(type).getQuantity()),
                letter != 0 ? letter : member::padding);
  if (letter != 0) return map;
  const CXXRecordDecl& record = *type->getAsCXXRecordDecl();
  const ASTRecordLayout& layout = context.getASTRecordLayout(&record);
  for (const CXXBaseSpecifier& base : record.bases()) {
    if (base.isVirtual()) continue;
    const CharUnits offset = layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl());
    overlay(map, static_cast<std::uint64_t>(offset.getQuantity()),
            map_members(context, base.getType()));
  }
  for (const FieldDecl* field : record.fields()) {
    const std::uint64_t bit = layout.getFieldOffset(field->getFieldIndex());
    overlay(map, bit / 8,
            field->isBitField()
                ? MemberMap(((bit % 8) + field->getBitWidthValue(context) + 7) / 8, member::other)
                : map_members(context, field->getType()));
  }
  return map;
}

}  // namespace kjit
