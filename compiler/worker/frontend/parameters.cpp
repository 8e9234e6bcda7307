#include "compiler/worker/frontend/parameters.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/Sema.h>
#include <fmt/core.h>

#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/layout.hpp"
#include "compiler/worker/frontend/member_map.hpp"

namespace kjit {
namespace {

using namespace clang;

bool is_librarys(const NamedDecl* decl, const char* name) {
  return decl != nullptr && decl->getQualifiedNameAsString() == name &&
         in_library(decl->getASTContext().getSourceManager(), decl->getLocation());
}

bool holds_view(QualType type) {
  const CXXRecordDecl* record =
      type.getNonReferenceType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return false;
  return is_librarys(record, "kjit::View") ||
         llvm::any_of(record->fields(),
                      [](const FieldDecl* field) {
                        return field->getType()->isReferenceType()
                                   ? as_view(field->getType().getNonReferenceType()) != nullptr
                                   : holds_view(field->getType());
                      }) ||
         llvm::any_of(record->bases(),
                      [](const CXXBaseSpecifier& base) { return holds_view(base.getType()); });
}

std::string name_of(QualType type, const Sema& sema) {
  PrintingPolicy policy(sema.getLangOpts());
  policy.SuppressUnwrittenScope = true;
  return type.getAsString(policy);
}

void refuse(Sema& sema, QualType type, clang::SourceLocation location, std::string_view reason) {
  report_error(sema.getDiagnostics(), location,
               fmt::format("'{}' cannot be passed to a kernel: {}",
                           name_of(type.getUnqualifiedType(), sema), reason));
}

class Describer {
 public:
  Describer(Sema& sema, clang::SourceLocation location, std::vector<MemberMap>& members)
      : sema_(&sema), context_(&sema.getASTContext()), location_(location), members_(&members) {}

  Parameter describe(std::string name, QualType written, bool is_member) {
    const QualType type = written.getCanonicalType().getUnqualifiedType();
    Parameter parameter{.name = std::move(name), .type = name_of(type, *sema_)};
    const auto* view = as_view(type);
    if (view != nullptr)
      sema_->RequireCompleteType(location_, type, diag::err_typecheck_decl_incomplete_type);
    if (view == nullptr && sema_->isCompleteType(location_, type) &&
        (holds_view(type) || (is_member && type->isConstantArrayType()))) {
      parameter.kind = Parameter::Kind::pack;
      describe_members(type, parameter.fields);
      return parameter;
    }

    QualType element = type;
    if (view != nullptr) {
      element = view->getTemplateArgs()[0].getAsType();
      parameter.kind = Parameter::Kind::view;
      parameter.rank = static_cast<int>(view->getTemplateArgs()[1].getAsIntegral().getExtValue());
      parameter.type = fmt::format("View<{}{}>", name_of(element, *sema_),
                                   parameter.rank == 1 ? "" : fmt::format(", {}", parameter.rank));
    } else if (type->isPointerType()) {
      element = type->getPointeeType();
      parameter.kind = Parameter::Kind::pointer;
      parameter.type = name_of(element, *sema_) + '*';
    }
    parameter.writable = parameter.kind != Parameter::Kind::value && !element.isConstant(*context_);
    if (!element->isVoidType()) parameter.dtype = dtype_of(*sema_, element, location_);
    members_->push_back(members_of(*context_, element, parameter.dtype));
    warn_of_disputed_layout(*context_, element, location_);
    return parameter;
  }

 private:
  void describe_members(QualType type, std::vector<Parameter>& members) {
    if (const ConstantArrayType* array = context_->getAsConstantArrayType(type)) {
      constexpr std::uint64_t most = 256;
      if (array->getZExtSize() > most)
        return refuse(*sema_, type, location_,
                      "beside a View, it is passed element by element; wrap it in a struct");
      for (std::uint64_t i = 0; i < array->getZExtSize(); ++i)
        members.push_back(describe(fmt::format("[{}]", i), array->getElementType(), true));
      return;
    }
    const CXXRecordDecl* record = type->getAsCXXRecordDecl();
    const auto is_odd = [](const FieldDecl* field) {
      return field->isBitField() || field->getName().empty() || field->getType()->isReferenceType();
    };
    if (!record->isAggregate() || record->isUnion() || record->getNumBases() > 0 ||
        llvm::any_of(record->fields(), is_odd)) {
      return refuse(
          *sema_, type, location_,
          "a struct that holds a View must have only public, named members, and no constructor, "
          "base, reference or bit-field");
    }
    for (const FieldDecl* field : record->fields())
      members.push_back(describe(field->getNameAsString(), field->getType(), true));
  }

  Sema* sema_;
  ASTContext* context_;
  clang::SourceLocation location_;
  std::vector<MemberMap>* members_;
};

/// `slots` gives the kernel's template parameter for each of those that `written` is in terms of.
Pattern pattern_of(QualType written, const std::vector<int>& slots, int depth = 0) {
  const auto slot_of = [&](const TemplateArgument& argument) {
    std::size_t index = slots.size();
    if (argument.getKind() == TemplateArgument::Type) {
      if (const auto* parameter = argument.getAsType()->getAs<TemplateTypeParmType>())
        index = parameter->getIndex();
    } else if (argument.getKind() == TemplateArgument::Expression) {
      const auto* name = dyn_cast<DeclRefExpr>(argument.getAsExpr()->IgnoreParenImpCasts());
      if (const auto* parameter = dyn_cast_or_null<NonTypeTemplateParmDecl>(
              name != nullptr ? name->getDecl() : nullptr))
        index = parameter->getIndex();
    }
    return index < slots.size() ? slots[index] : Pattern::none;
  };
  const auto template_in = [](QualType type, const char* name) {
    const auto* use = type.getCanonicalType()->getAs<TemplateSpecializationType>();
    return use != nullptr && is_librarys(use->getTemplateName().getAsTemplateDecl(), name)
               ? use
               : nullptr;
  };

  Pattern pattern{.repeats = isa<PackExpansionType>(written)};
  QualType type = written.getNonPackExpansionType().getCanonicalType().getNonReferenceType();
  if (const auto* view = template_in(type, "kjit::View")) {
    pattern.kind = Parameter::Kind::view;
    type = view->template_arguments()[0].getAsType();
    if (view->template_arguments().size() > 1)
      pattern.rank = slot_of(view->template_arguments()[1]);
  } else if (type->isPointerType()) {
    pattern.kind = Parameter::Kind::pointer;
    type = type->getPointeeType();
  }
  if (const auto* vector = template_in(type, "kjit::Vec")) {
    pattern.wrapper = Pattern::Wrapper::vector;
    pattern.columns = slot_of(vector->template_arguments()[1]);
    type = vector->template_arguments()[0].getAsType();
  } else if (const auto* matrix = template_in(type, "kjit::Mat")) {
    pattern.wrapper = Pattern::Wrapper::matrix;
    pattern.rows = slot_of(matrix->template_arguments()[1]);
    pattern.columns = slot_of(matrix->template_arguments()[2]);
    type = matrix->template_arguments()[0].getAsType();
  }
  if (const auto* complex = template_in(type, "std::complex")) {
    pattern.is_complex = true;
    type = complex->template_arguments()[0].getAsType();
  }
  pattern.type = slot_of(TemplateArgument(type));

  const auto* use = type->getAs<TemplateSpecializationType>();
  const auto* holder =
      use != nullptr
          ? dyn_cast_or_null<ClassTemplateDecl>(use->getTemplateName().getAsTemplateDecl())
          : nullptr;
  const CXXRecordDecl* record =
      holder != nullptr ? holder->getTemplatedDecl()->getDefinition() : nullptr;
  if (record != nullptr && pattern.kind == Parameter::Kind::value && depth < 8) {
    std::vector<int> inner;
    for (const TemplateArgument& argument : use->template_arguments())
      inner.push_back(slot_of(argument));
    for (const FieldDecl* field : record->fields())
      pattern.members.push_back(pattern_of(field->getType(), inner, depth + 1));
  }
  return pattern;
}

/// Throws ArgumentError for a number or an alignment that kjit has no DType for.
DType number_or_struct(const ASTContext& context, QualType type) {
  if (const auto* enumeration = type->getAs<EnumType>())
    type = enumeration->getDecl()->getIntegerType();
  const auto size = static_cast<std::size_t>(context.getTypeSizeInChars(type).getQuantity());
  const CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (type->isBooleanType()) return kjit::dtype_of<bool>();
  if (type->isSignedIntegerType()) return DType::number(DType::Kind::signed_integer, size);
  if (type->isUnsignedIntegerType()) return DType::number(DType::Kind::unsigned_integer, size);
  if (type->isRealFloatingType() || is_librarys(record, "kjit::Half"))
    return DType::number(DType::Kind::floating, size);
  if (is_librarys(record, "kjit::BFloat16")) return kjit::dtype_of<BFloat16>();
  if (is_librarys(record, "std::complex") && cast<ClassTemplateSpecializationDecl>(record)
                                                 ->getTemplateArgs()[0]
                                                 .getAsType()
                                                 ->isRealFloatingType())
    return DType::number(DType::Kind::complex, size);
  return DType::opaque(size,
                       static_cast<std::size_t>(context.getTypeAlignInChars(type).getQuantity()));
}

/// `plain`, or the Vec or Mat of numbers that `type` is.
DType with_components(const ASTContext& context, QualType type, DType plain) {
  const auto* record =
      dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  const bool is_matrix = is_librarys(record, "kjit::Mat");
  if (!is_matrix && !is_librarys(record, "kjit::Vec")) return plain;
  const TemplateArgumentList& arguments = record->getTemplateArgs();
  const auto size_at = [&](unsigned index) {
    return static_cast<int>(arguments[index].getAsIntegral().getExtValue());
  };
  try {
    const DType component = number_or_struct(context, arguments[0].getAsType());
    const DType known = is_matrix ? DType::matrix(component, size_at(1), size_at(2))
                                  : DType::vector(component, size_at(1));
    return known == plain ? known : plain;  // `#pragma pack` may have changed its layout.
  } catch (const ArgumentError&) {
    return plain;  // Its components are none of kjit's numbers.
  }
}

}  // namespace

const ClassTemplateSpecializationDecl* as_view(QualType type) {
  const auto* record =
      dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return is_librarys(record, "kjit::View") ? record : nullptr;
}

DType dtype_of(Sema& sema, QualType type, clang::SourceLocation location) {
  const ASTContext& context = sema.getASTContext();
  if (!sema.isCompleteType(location, type) || !type.isTriviallyCopyableType(context)) {
    refuse(sema, type, location, "it must be complete and trivially copyable");
    return {};
  }
  if (holds_view(type)) {
    refuse(sema, type, location,
           "an array or a variable cannot hold Views; pass them in a struct parameter");
    return {};
  }
  try {
    return with_components(context, type, number_or_struct(context, type));
  } catch (const ArgumentError& reason) {
    refuse(sema, type, location, reason.what());
    return {};
  }
}

MemberMap members_of(const ASTContext& context, QualType type, DType dtype) {
  constexpr std::size_t largest = 1 << 16;
  const bool is_struct = dtype.kind() == DType::Kind::opaque && !dtype.has_components();
  return is_struct && dtype.size() <= largest ? map_members(context, type) : MemberMap();
}

Parameter describe_parameter(Sema& sema, const ParmVarDecl& declared,
                             std::vector<MemberMap>& members) {
  const QualType type = declared.getType().getCanonicalType();
  if (type->isReferenceType() &&
      (type->isRValueReferenceType() || !type.getNonReferenceType().isConstQualified())) {
    report_error(sema.getDiagnostics(), declared.getLocation(),
                 "a kernel takes its parameters by value or by const reference; to return a value, "
                 "use a View");
  }
  return Describer(sema, declared.getLocation(), members)
      .describe(declared.getNameAsString(), type.getNonReferenceType(), false);
}

KernelTemplate describe_template(const FunctionTemplateDecl& kernel) {
  KernelTemplate described;
  std::vector<int> slots;
  for (const NamedDecl* parameter : *kernel.getMostRecentDecl()->getTemplateParameters()) {
    const auto* type = dyn_cast<TemplateTypeParmDecl>(parameter);
    const auto* value = dyn_cast<NonTypeTemplateParmDecl>(parameter);
    const bool has_default = (type != nullptr && type->hasDefaultArgument()) ||
                             (value != nullptr && value->hasDefaultArgument());
    slots.push_back(static_cast<int>(slots.size()));
    described.slots.push_back(
        {parameter->getNameAsString(), has_default, parameter->isParameterPack()});
  }
  for (const ParmVarDecl* parameter : kernel.getTemplatedDecl()->parameters())
    described.patterns.push_back(pattern_of(parameter->getType(), slots));
  return described;
}

}  // namespace kjit
