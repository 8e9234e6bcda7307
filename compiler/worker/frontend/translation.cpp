#include "compiler/worker/frontend/translation.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/worker/adjoint/adjoint.hpp"
#include "compiler/worker/frontend/attributes.hpp"
#include "compiler/worker/ir/checks.hpp"
#include "compiler/worker/ir/debugging.hpp"
#include "compiler/worker/ir/division.hpp"
#include "compiler/worker/ir/ir.hpp"
#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/traps.hpp"

namespace kjit {
namespace {

using namespace clang;

GlobalDecl global_decl_of(const ValueDecl& decl) {
  if (const auto* function = dyn_cast<FunctionDecl>(&decl)) return function;
  return cast<VarDecl>(&decl);
}

const ValueDecl* native_named(ASTContext& context, const char* name) {
  const DeclContext* scope = context.getTranslationUnitDecl();
  for (const char* part : {"kjit", "native"})
    scope = scope->lookup(&context.Idents.get(part)).find_first<NamespaceDecl>();
  return scope->lookup(&context.Idents.get(name)).find_first<FunctionDecl>();
}

/// `check` is null for no checks.
void fill_in_index_checks(llvm::Module& module, llvm::Function* check) {
  llvm::Function* marker = module.getFunction("kjit_index");
  if (marker == nullptr) return;
  if (check != nullptr) return marker->replaceAllUsesWith(check);
  while (!marker->use_empty())
    llvm::cast<llvm::Instruction>(marker->user_back())->eraseFromParent();
}

/// Any other kernel is compiled as if the library had no code for adjoints.
void settle_adjoint_tests(llvm::Module& module, bool has_adjoints) {
  llvm::Function* test = module.getFunction("kjit_is_adjoint");
  while (test != nullptr && !test->use_empty()) {
    llvm::Function& user = *llvm::cast<llvm::Instruction>(test->user_back())->getFunction();
    ir::replace_calls(user, test->getName(), [&](ir::Builder& builder, llvm::CallInst&) {
      return builder.getInt1(has_adjoints);
    });
    llvm::removeUnreachableBlocks(user);
  }
}

}  // namespace

Translation::Translation(CompilerInstance& compiler) : compiler_(&compiler) {}
Translation::~Translation() = default;

/// The precompiled library's declarations arrive whenever they are first needed, even mid-way.
bool Translation::HandleTopLevelDecl(DeclGroupRef group) {
  for (Decl* decl : group) {
    if (generator_ != nullptr) {
      offer(decl);
    } else {
      parsed_.push_back(decl);
    }
  }
  return true;
}

void Translation::HandleCXXStaticMemberVarInstantiation(VarDecl* variable) {
  HandleTopLevelDecl(DeclGroupRef(variable));
}

void Translation::offer(Decl* decl) {
  if (decl->isTemplated()) return;
  if (auto* function = dyn_cast<FunctionDecl>(decl)) {
    if (!function->doesThisDeclarationHaveABody()) return;
    function->setImplicitlyInline();
    generator_->HandleTopLevelDecl(DeclGroupRef(decl));
  } else if (const auto* variable = dyn_cast<VarDecl>(decl)) {
    // Any other stays undefined, and is refused if a kernel uses it.
    if (is_module_variable(*variable) || variable->getType()->isReferenceType() ||
        variable->getType().isConstant(decl->getASTContext()))
      generator_->HandleTopLevelDecl(DeclGroupRef(decl));
  } else if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(decl)) {
    // The generator finds by itself a function that is defined in its class.
    for (Decl* member : cast<DeclContext>(decl)->decls()) {
      if (!isa<CXXRecordDecl>(decl) || !isa<FunctionDecl>(member)) offer(member);
    }
  }
}

void Translation::translate(std::vector<const ValueDecl*> roots, const Source& source) {
  const bool checks_bounds = source.checks.bounds;
  ASTContext& ast = compiler_->getASTContext();
  if (checks_bounds) roots.push_back(native_named(ast, "kjit_check_index"));
  if (source.checks.any()) roots.push_back(native_named(ast, "kjit_write_fault"));
  if (source.has_adjoints()) {
    for (const char* helper : adjoint::helpers) roots.push_back(native_named(ast, helper));
  }
  std::unique_ptr<CodeGenerator> generator(
      CreateLLVMCodeGen(compiler_->getDiagnostics(), "source", &compiler_->getVirtualFileSystem(),
                        compiler_->getHeaderSearchOpts(), compiler_->getPreprocessorOpts(),
                        compiler_->getCodeGenOpts(), context_));
  generator->Initialize(ast);
  generator_ = std::move(generator);
  for (Decl* decl : parsed_) offer(decl);
  for (const ValueDecl* root : roots) generator_->GetAddrOfGlobal(global_decl_of(*root), false);
  generator_->HandleTranslationUnit(ast);
  if (generator_->GetModule() == nullptr) return;  // It has said why.

  fill_in_index_checks(module(),
                       checks_bounds ? module().getFunction("kjit_check_index") : nullptr);
  module().setIsNewDbgInfoFormat(true);
  settle_adjoint_tests(module(), source.has_adjoints());
  for (llvm::Function& function : module()) {
    if (checks_bounds && !ir::stays_a_call(function.getName())) ir::check_operations(function);
    ir::replace_calls(function, "kjit_element",
                      [](ir::Builder&, llvm::CallInst&) { return nullptr; });
    // A load that was moved out of its branch could race where the source does not.
    if (source.checks.races) function.addFnAttr(llvm::Attribute::SanitizeThread);
  }
  ir::describe_natives(module());
  for (llvm::Function& function : module()) {
    ir::define_divisions(function);
    ir::mark_unreachable_code(function);
    if (source.is_for_debugger) ir::keep_for_debugger(function);
  }
  if (source.is_for_debugger) ir::describe_natives(module());
}

llvm::Module& Translation::module() { return *generator_->GetModule(); }

std::string Translation::symbol_of(const ValueDecl& decl) {
  return generator_->GetMangledName(global_decl_of(decl)).str();
}

const ValueDecl* Translation::decl_of(StringRef symbol) {
  return dyn_cast_or_null<ValueDecl>(generator_->GetDeclForMangledName(symbol));
}

}  // namespace kjit
