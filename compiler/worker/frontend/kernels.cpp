#include "compiler/worker/frontend/kernels.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Sema/Sema.h>
#include <fmt/core.h>

#include <algorithm>

#include "compiler/artifact/names/adjoint_name.hpp"
#include "compiler/worker/frontend/attributes.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/parameters.hpp"

namespace kjit {
namespace {

using namespace clang;

constexpr std::string_view expression_prefix = "kjit_name_expression_";

bool is_name_expression(const clang::VarDecl& variable) {
  return variable.getIdentifier() != nullptr && variable.getName().starts_with(expression_prefix);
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
    for (const Decl* decl : scope.noload_decls()) {
      if (isa<NamespaceDecl, LinkageSpecDecl>(decl)) {
        search(*cast<DeclContext>(decl));
      } else if (const FunctionDecl* function = decl->getAsFunction()) {
        if (function->isFirstDecl() && function->getPrimaryTemplate() == nullptr &&
            is_kernel(*function)) {
          add_declared(*function);
        } else if (block_of(*function) != nullptr && !is_kernel(*function)) {
          error(function->getLocation(), "[[kjit::block]] goes on a kernel; add [[kjit::kernel]]");
        }
      } else if (const auto* variable = dyn_cast<VarDecl>(decl);
                 variable != nullptr && is_name_expression(*variable)) {
        add_named(*variable);
      } else if (const auto* family = dyn_cast<VarTemplateDecl>(decl);
                 family != nullptr && is_module_variable(*family->getTemplatedDecl())) {
        error(family->getLocation(),
              "a [[kjit::global]] variable cannot be a template; declare one for each type");
      } else if (variable != nullptr && is_module_variable(*variable)) {
        found_.variables.push_back(variable);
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
      add(function, name);
    } else if (const auto other = std::ranges::find(found_.templates, name, &KernelTemplate::name);
               other != found_.templates.end()) {
      other->slots.assign(1, {"of an overloaded template"});  // So that nothing is deduced.
      other->patterns.clear();
    } else {
      found_.templates.push_back(describe_template(*function.getDescribedFunctionTemplate()));
      found_.templates.back().name = name;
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
      add(*function, name);
    }
  }

  void add(const FunctionDecl& declared, const std::string& name) {
    const FunctionDecl* function = declared.getDefinition();
    if (function == nullptr || !function->hasBody()) {
      error(declared.getLocation(), fmt::format("the kernel '{}' is never defined", name));
      return;
    }
    if (!function->getReturnType()->isVoidType()) {
      error(function->getLocation(), "a kernel must return void; write its results to a View");
    }
    LoweredKernel kernel{.signature = {.name = name}};
    for (const ParmVarDecl* parameter : function->parameters())
      kernel.signature.parameters.push_back(
          describe_parameter(*sema_, *parameter, kernel.traits.members));
    kernel.same_as = static_cast<std::uint32_t>(
        std::ranges::find(found_.kernels, function, &FoundKernel::function) -
        found_.kernels.begin());
    found_.kernels.push_back({function, std::move(kernel)});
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
    const std::optional<AdjointName> adjoint = AdjointName::of(expressions[i]);
    // The blank line ends a last line that the user left continued.
    source += fmt::format("\n\n#line 2\nconstexpr auto* {}{} = &\n#line 1\n{}\n;",
                          expression_prefix, i, adjoint ? adjoint->kernel : expressions[i]);
  }
  return source;
}

FoundKernels find_kernels(clang::Sema& sema, const std::vector<std::string>& expressions) {
  Finder finder(sema, expressions);
  finder.search(*sema.getASTContext().getTranslationUnitDecl());
  return finder.take();
}

}  // namespace kjit
