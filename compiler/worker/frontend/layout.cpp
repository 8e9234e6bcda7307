#include "compiler/worker/frontend/layout.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>

namespace kjit {
namespace {

using namespace clang;

// No flag of Clang's gives g++'s rule, and the bit that decides it has no setter. The arguments of
// an explicit instantiation may name what is private.
void let_tail_padding_be_reused(const CXXRecordDecl& record);
template <auto Data>
struct TailPadding {
  friend void let_tail_padding_be_reused(const CXXRecordDecl& record) {
    (record.*Data)().PlainOldData = false;
  }
};
template struct TailPadding<&CXXRecordDecl::data>;

const CXXRecordDecl* definition_of(QualType type) {
  const CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return record != nullptr ? record->getDefinition() : nullptr;
}

/// Whether Clang, left to itself, would keep its tail padding free.
bool is_plain_to_clang(const CXXRecordDecl& record) {
  const auto is_plain_field = [](const FieldDecl* field) {
    const CXXRecordDecl* type = definition_of(field->getType());
    return field->getAccess() == AS_public && (type == nullptr || is_plain_to_clang(*type));
  };
  return record.getNumBases() == 0 && !record.hasInClassInitializer() &&
         llvm::none_of(record.decls(),
                       [](const Decl* member) {
                         const auto* constructor =
                             dyn_cast_or_null<CXXConstructorDecl>(member->getAsFunction());
                         return constructor != nullptr && constructor->isUserProvided();
                       }) &&
         llvm::all_of(record.fields(), is_plain_field);
}

/// The base whose tail padding holds something only under g++'s rule; else null.
const CXXRecordDecl* disputed_base_in(const ASTContext& context, const CXXRecordDecl* record) {
  if (record == nullptr || record->isInvalidDecl()) return nullptr;
  for (const CXXBaseSpecifier& specifier : record->bases()) {
    const CXXRecordDecl* base = definition_of(specifier.getType());
    if (const CXXRecordDecl* inner = disputed_base_in(context, base)) return inner;
    if (specifier.isVirtual() || base->isPOD() || base->isEmpty() || !is_plain_to_clang(*base))
      continue;
    const ASTRecordLayout& layout = context.getASTRecordLayout(record);
    const CharUnits start = layout.getBaseClassOffset(base);
    const auto is_within = [&](CharUnits offset) {
      return offset > start && offset < start + context.getASTRecordLayout(base).getSize();
    };
    const bool holds_field = llvm::any_of(record->fields(), [&](const FieldDecl* field) {
      return is_within(context.toCharUnitsFromBits(
          static_cast<std::int64_t>(layout.getFieldOffset(field->getFieldIndex()))));
    });
    if (holds_field || llvm::any_of(record->bases(), [&](const CXXBaseSpecifier& other) {
          return !other.isVirtual() &&
                 is_within(layout.getBaseClassOffset(definition_of(other.getType())));
        }))
      return base;
  }
  for (const FieldDecl* field : record->fields()) {
    if (const CXXRecordDecl* inner = disputed_base_in(context, definition_of(field->getType())))
      return inner;
  }
  return nullptr;
}

}  // namespace

void LayoutRule::CompletedTagDefinition(const TagDecl* tag) {
  const auto* record = dyn_cast<CXXRecordDecl>(tag);
  if (record != nullptr && record->hasUserDeclaredConstructor())
    let_tail_padding_be_reused(*record);
}

void warn_of_disputed_layout(ASTContext& context, QualType type, clang::SourceLocation location) {
  const CXXRecordDecl* base = disputed_base_in(context, definition_of(type));
  if (base == nullptr) return;
  DiagnosticsEngine& diagnostics = context.getDiagnostics();
  diagnostics.Report(location,
                     diagnostics.getCustomDiagID(
                         DiagnosticsEngine::Warning,
                         "host compilers disagree about the layout of %0: kjit, g++ and nvcc put "
                         "members into the tail padding of %1, and Clang does not; fill that "
                         "padding with a member"))
      << type.getUnqualifiedType() << base;
}

}  // namespace kjit
