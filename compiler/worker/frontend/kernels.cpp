#include "compiler/worker/frontend/kernels.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/Sema.h>
#include <fmt/core.h>

#include "compiler/worker/frontend/attributes.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"

namespace kjit {
namespace {

using namespace clang;

constexpr std::string_view expression_prefix = "kjit_name_expression_";

const ClassTemplateSpecializationDecl* as_view(QualType type) {
  const auto* record =
      dyn_cast_or_null<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  return record != nullptr && record->getQualifiedNameAsString() == "kjit::View" ? record : nullptr;
}

bool holds_view(QualType type) {
  const CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record == nullptr || !record->hasDefinition()) return false;
  return as_view(QualType(record->getTypeForDecl(), 0)) != nullptr ||
         llvm::any_of(record->fields(),
                      [](const FieldDecl* field) { return holds_view(field->getType()); }) ||
         llvm::any_of(record->bases(),
                      [](const CXXBaseSpecifier& base) { return holds_view(base.getType()); });
}

class Finder {
 public:
  Finder(Sema& sema, const std::vector<std::string>& expressions)
      : sema_(&sema),
        context_(&sema.getASTContext()),
        expressions_(&expressions),
        policy_(sema.getLangOpts()) {
    policy_.SuppressUnwrittenScope = true;
  }

  void search(const DeclContext& scope) {
    for (const Decl* decl : scope.decls()) {
      if (isa<NamespaceDecl, LinkageSpecDecl>(decl)) {
        search(*cast<DeclContext>(decl));
      } else if (const FunctionDecl* function = decl->getAsFunction()) {
        if (function->isFirstDecl() && function->getPrimaryTemplate() == nullptr &&
            is_kernel(*function)) {
          add_declared(*function);
        }
      } else if (const auto* variable = dyn_cast<VarDecl>(decl);
                 variable != nullptr && is_name_expression(*variable)) {
        add_named(*variable);
      }
    }
  }

  FoundKernels take() { return std::move(found_); }

 private:
  void error(clang::SourceLocation location, const std::string& message) {
    report_error(context_->getDiagnostics(), location, message);
  }

  void add_declared(const FunctionDecl& function) {
    std::string name;
    llvm::raw_string_ostream out(name);
    function.printQualifiedName(out, policy_);
    const bool is_template = function.getDescribedFunctionTemplate() != nullptr;
    if (!is_template && !function.getDeclContext()
                             ->getRedeclContext()
                             ->lookup(function.getDeclName())
                             .isSingleResult()) {
      error(function.getLocation(), fmt::format("'{}' is overloaded, but a kernel is launched by "
                                                "its name; rename it, or make it a template",
                                                name));
    } else if (!is_template) {
      add(function, nullptr, name);
    } else if (!llvm::is_contained(found_.templates, name)) {
      found_.templates.push_back(name);
    }
  }

  void add_named(const VarDecl& variable) {
    const std::string& name = expressions_->at(next_expression_++);
    const APValue* value = variable.evaluateValue();
    const ValueDecl* target = value != nullptr && value->isLValue()
                                  ? value->getLValueBase().dyn_cast<const ValueDecl*>()
                                  : nullptr;
    const auto* function = dyn_cast_or_null<FunctionDecl>(target);
    if (function == nullptr || !is_kernel(*function)) {
      error(target != nullptr ? target->getLocation() : variable.getLocation(),
            fmt::format("'{}' is not a kernel; mark the function [[kjit::kernel]]", name));
    } else if (llvm::none_of(found_.kernels, [&](const FoundKernel& other) {
                 return other.lowered.signature.name == name;
               })) {
      add(*function, &variable, name);
    }
  }

  void add(const FunctionDecl& declared, const VarDecl* expression, const std::string& name) {
    const FunctionDecl* function = declared.getDefinition();
    if (function == nullptr || !function->hasBody()) {
      error(declared.getLocation(), fmt::format("the kernel '{}' is never defined", name));
      return;
    }
    if (!function->getReturnType()->isVoidType()) {
      error(function->getLocation(), "a kernel must return void; write its results to a View");
    }
    LoweredKernel kernel{.signature = {.name = name}, .function = name};
    for (const ParmVarDecl* parameter : function->parameters()) describe(*parameter, kernel);
    found_.kernels.push_back({function, expression, std::move(kernel)});
  }

  void describe(const ParmVarDecl& declared, LoweredKernel& kernel) {
    QualType type = declared.getType().getCanonicalType();
    if (type->isReferenceType() &&
        (type->isRValueReferenceType() || !type.getNonReferenceType().isConstQualified())) {
      error(declared.getLocation(),
            "a kernel takes its parameters by value or by const reference; to return a value, use "
            "a View");
    }
    type = type.getNonReferenceType().getUnqualifiedType();

    Parameter parameter{.name = declared.getNameAsString(), .type = type.getAsString(policy_)};
    QualType element = type;
    std::string qualifier;
    if (const auto* view = as_view(type)) {
      element = view->getTemplateArgs()[0].getAsType();
      parameter.kind = Parameter::Kind::view;
      parameter.rank = static_cast<int>(view->getTemplateArgs()[1].getAsIntegral().getExtValue());
      parameter.type = fmt::format("View<{}{}>", element.getAsString(policy_),
                                   parameter.rank == 1 ? "" : fmt::format(", {}", parameter.rank));
      qualifier = "kjit::";
      sema_->RequireCompleteType(declared.getLocation(), type,
                                 diag::err_typecheck_decl_incomplete_type);
    } else if (type->isPointerType()) {
      element = type->getPointeeType();
      parameter.kind = Parameter::Kind::pointer;
      parameter.type = element.getAsString(policy_) + '*';
    }
    parameter.writable = parameter.kind != Parameter::Kind::value && !element.isConstant(*context_);
    if (!element->isVoidType()) parameter.dtype = dtype_of(element, declared.getLocation());
    const bool is_spelled = element->isBuiltinType() && !element->isNullPtrType();
    kernel.parameter_types.push_back(is_spelled ? qualifier + parameter.type : "");
    kernel.signature.parameters.push_back(std::move(parameter));
  }

  DType dtype_of(QualType type, clang::SourceLocation location) {
    const std::string name = type.getUnqualifiedType().getAsString(policy_);
    if (!sema_->isCompleteType(location, type) || !type.isTriviallyCopyableType(*context_)) {
      error(location,
            fmt::format(
                "'{}' cannot be passed to a kernel: it must be complete and trivially copyable",
                name));
      return {};
    }
    if (holds_view(type)) {
      error(location,
            fmt::format(
                "'{}' cannot be passed to a kernel: it holds a View; pass each View as a parameter",
                name));
      return {};
    }
    if (const auto* enumeration = type->getAs<EnumType>())
      type = enumeration->getDecl()->getIntegerType();
    const auto size = static_cast<std::size_t>(context_->getTypeSizeInChars(type).getQuantity());
    try {
      if (type->isBooleanType()) return kjit::dtype_of<bool>();
      if (type->isSignedIntegerType()) return DType::number(DType::Kind::signed_integer, size);
      if (type->isUnsignedIntegerType()) return DType::number(DType::Kind::unsigned_integer, size);
      if (type->isRealFloatingType()) return DType::number(DType::Kind::floating, size);
      return DType::opaque(
          size, static_cast<std::size_t>(context_->getTypeAlignInChars(type).getQuantity()));
    } catch (const ArgumentError& reason) {
      error(location, fmt::format("'{}' cannot be passed to a kernel: {}", name, reason.what()));
      return {};
    }
  }

  Sema* sema_;
  ASTContext* context_;
  const std::vector<std::string>* expressions_;
  std::size_t next_expression_ = 0;
  PrintingPolicy policy_;
  FoundKernels found_;
};

}  // namespace

std::string name_expression_source(const std::vector<std::string>& expressions) {
  std::string source;
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    // The blank line ends a last line that the user left continued.
    source += fmt::format("\n\n#line 2\nconstexpr auto* {}{} = &\n#line 1\n{}\n;",
                          expression_prefix, i, expressions[i]);
  }
  return source;
}

bool is_name_expression(const clang::VarDecl& variable) {
  return variable.getIdentifier() != nullptr && variable.getName().starts_with(expression_prefix);
}

FoundKernels find_kernels(clang::Sema& sema, const std::vector<std::string>& expressions) {
  Finder finder(sema, expressions);
  finder.search(*sema.getASTContext().getTranslationUnitDecl());
  return finder.take();
}

}  // namespace kjit
