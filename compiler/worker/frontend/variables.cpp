#include "compiler/worker/frontend/variables.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/Sema.h>

#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/parameters.hpp"
#include "compiler/worker/frontend/translation.hpp"
#include "compiler/worker/ir/ir.hpp"

namespace kjit {
namespace {

using namespace clang;

/// What the host reads it as an array of.
QualType element_of(QualType type, const ASTContext& context) {
  type = context.getBaseElementType(type);
  const auto* array = dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  const bool is_array = array != nullptr && array->getQualifiedNameAsString() == "std::array";
  return is_array ? element_of(array->getTemplateArgs()[0].getAsType(), context) : type;
}

/// The type with its members spelled out, as a struct may change and keep its name and size.
std::string spelled_out(QualType type, const ASTContext& context) {
  if (const ConstantArrayType* array = context.getAsConstantArrayType(type))
    return std::to_string(array->getZExtSize()) + ' ' +
           spelled_out(array->getElementType(), context);
  if (const auto* enumeration = type->getAs<EnumType>())
    return "enum " + spelled_out(enumeration->getDecl()->getIntegerType(), context);
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr) return type.getCanonicalType().getAsString();
  std::string text = record->getNameAsString() + '{';
  for (const CXXBaseSpecifier& base : record->bases()) text += spelled_out(base.getType(), context);
  for (const FieldDecl* field : record->fields()) {
    text += spelled_out(field->getType(), context) + ' ' + field->getNameAsString() + '@' +
            std::to_string(context.getFieldOffset(field)) + ';';
  }
  return text + '}';
}

/// Null, or what is wrong.
const char* read_initial_value(const VarDecl& variable, Translation& translation,
                               std::string& bytes) {
  const ASTContext& context = variable.getASTContext();
  if (variable.hasExternalStorage() || variable.getTLSKind() != VarDecl::TLS_None)
    return "a [[kjit::global]] variable is declared once, without extern or thread_local";
  if (variable.getType()->isReferenceType() || variable.getType().isConstant(context))
    return "the host can change a [[kjit::global]] variable, so it cannot be const or a reference";
  const auto* construct = dyn_cast_or_null<CXXConstructExpr>(variable.getInit());
  const bool is_zeroed =
      !variable.hasInit() || (construct != nullptr && construct->getConstructor()->isTrivial() &&
                              construct->getConstructor()->isDefaultConstructor());
  const llvm::GlobalVariable* emitted =
      translation.module().getNamedGlobal(translation.symbol_of(variable));
  std::optional<std::string> value;
  if (emitted != nullptr && emitted->hasInitializer() &&
      (is_zeroed || variable.evaluateValue() != nullptr)) {
    const llvm::Constant& initial = *emitted->getInitializer();
    value = initial.isNullValue() ? "" : ir::bytes_of(initial, emitted->getDataLayout());
  }
  if (!value) {
    return "a [[kjit::global]] variable's initial value must be known at compile time, and hold no "
           "address; set it from the host instead";
  }
  bytes = value->substr(0, value->find_last_not_of('\0') + 1);
  return nullptr;
}

}  // namespace

VariableLayout lay_out_variables(Sema& sema, const std::vector<const VarDecl*>& variables,
                                 Translation& translation) {
  const ASTContext& context = sema.getASTContext();
  PrintingPolicy policy(sema.getLangOpts());
  policy.SuppressUnwrittenScope = true;
  VariableLayout layout;
  std::uint64_t end = 0;
  for (const VarDecl* variable : variables) {
    ModuleVariable& laid = layout.variables.emplace_back();
    if (const char* problem = read_initial_value(*variable, translation, laid.initial)) {
      report_error(sema.getDiagnostics(), variable->getLocation(), problem);
      continue;
    }
    llvm::raw_string_ostream name(laid.name);
    variable->printQualifiedName(name, policy);
    laid.dtype = dtype_of(sema, element_of(variable->getType(), context), variable->getLocation());
    laid.members = members_of(context, element_of(variable->getType(), context), laid.dtype);
    laid.type = spelled_out(variable->getType(), context);
    const auto alignment = static_cast<std::uint64_t>(context.getDeclAlign(variable).getQuantity());
    laid.offset = layout.offsets[translation.symbol_of(*variable)] =
        llvm::alignTo(end, std::max<std::uint64_t>(alignment, 16));
    laid.bytes =
        static_cast<std::uint64_t>(context.getTypeSizeInChars(variable->getType()).getQuantity());
    end = laid.offset + laid.bytes;
    if (end > most_variable_bytes) {
      report_error(sema.getDiagnostics(), variable->getLocation(),
                   "with this, the module's variables are over the limit of 256 TiB");
      break;
    }
  }
  return layout;
}

}  // namespace kjit
