#include "compiler/worker/frontend/restrictions.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/Builtins.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/SaveAndRestore.h>

#include <set>

#include "compiler/worker/frontend/attributes.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/ir/refusal.hpp"

namespace kjit {
namespace {

using namespace clang;

constexpr const char* no_rtti =
    "the dialect has no RTTI; tell types apart with a template or a tag field";
constexpr const char* no_virtual =
    "the dialect has no virtual functions or bases; use a template, or switch on a tag field";
constexpr const char* no_goto = "the dialect has no goto; use break, continue or return";
constexpr const char* no_assembly =
    "the dialect has no inline assembly, as it must run on every device; use Module::from_cuda";
constexpr const char* no_extended_types =
    "the dialect has no compiler-specific number types; use a standard type or a struct";
constexpr const char* no_varargs =
    "the dialect has no C-style variadic functions; use a parameter pack";
constexpr const char* no_packing =
    "the dialect has no packed structs, as GPUs cannot load misaligned members; order the members "
    "by size";
constexpr const char* no_shared_values =
    "a [[kjit::shared]] variable starts with no value; have a thread assign it, then call "
    "kjit::barrier()";
constexpr const char* no_shared_objects =
    "a [[kjit::shared]] variable is not constructed, so its type must be trivially copyable, with "
    "no "
    "constructor that runs";
constexpr const char* no_constant_addresses =
    "the address of a [[kjit::global]] or [[kjit::shared]] variable is not a constant; take it "
    "inside a function, without constexpr";

bool is_extended(QualType written) {
  const Type* element =
      written.getCanonicalType().getNonReferenceType()->getBaseElementTypeUnsafe();
  if (element->isPointerType()) return is_extended(element->getPointeeType());
  return element->isAnyComplexType() || element->isVectorType() || element->isBitIntType() ||
         element->isAtomicType() || element->isFloat128Type() || element->isFloat16Type() ||
         element->isBFloat16Type() || element->isHalfType() ||
         element->isSpecificBuiltinType(BuiltinType::Int128) ||
         element->isSpecificBuiltinType(BuiltinType::UInt128);
}

bool allocates(const CallExpr& call) {
  const FunctionDecl* function = call.getDirectCallee();
  return function != nullptr &&
         (function->isReplaceableGlobalAllocationFunction() ||
          (function->isExternC() && !function->isDefined() &&
           function->getNameAsString() == "malloc") ||
          llvm::is_contained<unsigned>({Builtin::BI__builtin_alloca, Builtin::BI__builtin_malloc,
                                        Builtin::BI__builtin_operator_new},
                                       function->getBuiltinID()));
}

const char* rule_against(const Stmt& statement) {
  if (isa<CXXTryStmt>(statement)) return ir::no_exceptions;
  if (isa<CXXTypeidExpr, CXXDynamicCastExpr>(statement)) return no_rtti;
  if (isa<GotoStmt, IndirectGotoStmt, AddrLabelExpr>(statement)) return no_goto;
  if (isa<AsmStmt>(statement)) return no_assembly;
  if (isa<ImaginaryLiteral, ExplicitCastExpr>(statement) &&
      is_extended(cast<Expr>(statement).getType()))
    return no_extended_types;
  const auto* made = dyn_cast<CXXNewExpr>(&statement);
  const auto* call = dyn_cast<CallExpr>(&statement);
  const bool uses_heap =
      isa<CXXDeleteExpr>(statement) || (call != nullptr && allocates(*call)) ||
      (made != nullptr && made->getOperatorNew()->isReplaceableGlobalAllocationFunction());
  return uses_heap ? ir::no_heap : nullptr;
}

const char* rule_against_shared(const VarDecl& variable) {
  const auto* implied = dyn_cast_or_null<CXXConstructExpr>(variable.getInit());
  const bool is_implied = implied != nullptr &&
                          (implied->getNumArgs() > 0 ? implied->getArg(0)->isDefaultArgument()
                                                     : implied->getParenOrBraceRange().isInvalid());
  if (variable.hasInit() && !is_implied) return no_shared_values;
  const bool runs_code = implied != nullptr && !implied->getConstructor()->isTrivial() &&
                         !variable.hasConstantInitialization();
  return runs_code || !variable.getType().isTriviallyCopyableType(variable.getASTContext())
             ? no_shared_objects
             : nullptr;
}

}  // namespace

class Restrictions::Checker {
 public:
  Checker(ASTContext& context, const DiagnosticLog& log) : context_(&context), log_(&log) {}

  void check(const ValueDecl& decl) {
    if (!is_users(decl.getLocation()) || !checked_.insert(&decl).second) return;
    if (const auto* variable = dyn_cast<VarDecl>(&decl)) check_variable(*variable);
    const auto* function = dyn_cast<FunctionDecl>(&decl);
    if (function != nullptr && function->isDefined(function)) check_function(*function);
  }

 private:
  void check_function(const FunctionDecl& function) {
    if (function.hasAttr<AsmLabelAttr>()) refuse(function.getLocation(), no_assembly);
    if (function.isVariadic()) refuse(function.getLocation(), no_varargs);
    check_type(function.getReturnType(), function.getLocation());
    for (const ParmVarDecl* each : function.parameters())
      check_type(each->getType(), each->getLocation());
    if (const auto* method = dyn_cast<CXXMethodDecl>(&function);
        method != nullptr && method->isInstance())
      check_class(*method->getParent());
    if (const auto* constructor = dyn_cast<CXXConstructorDecl>(&function)) {
      for (const CXXCtorInitializer* member : constructor->inits()) visit(member->getInit());
    }
    const Stmt* body = function.getBody();
    visit(body);
    if (const std::string* message =
            body != nullptr ? log_->missing_return_at(body->getEndLoc()) : nullptr)
      refuse(body->getEndLoc(), message->c_str());
  }

  void check_variable(const VarDecl& variable) {
    const QualType type = variable.getType();
    check_type(type, variable.getLocation());
    if (is_shared(variable)) refuse(variable.getLocation(), rule_against_shared(variable));
    if (const VariableArrayType* array = context_->getAsVariableArrayType(type))
      refuse(array->getSizeExpr()->getBeginLoc(),
             "the dialect has no variable length arrays; use a fixed size");
    // A constant may be folded into a shorter number.
    if (type->getBaseElementTypeUnsafe()->isSpecificBuiltinType(BuiltinType::LongDouble) &&
        !type.isConstant(*context_))
      refuse(variable.getLocation(), ir::no_long_double);
    const bool is_constant = variable.hasGlobalStorage() || variable.isConstexpr();
    if (is_constant && type->isArithmeticType()) return;
    const llvm::SaveAndRestore scope(in_constant_, is_constant);
    visit(variable.getAnyInitializer());
  }

  void check_type(QualType type, clang::SourceLocation location) {
    if (is_extended(type)) refuse(location, no_extended_types);
    const CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
    if (record != nullptr && record->hasDefinition()) check_class(*record->getDefinition());
  }

  void check_class(const CXXRecordDecl& record) {
    if (!checked_.insert(&record).second) return;
    for (const CXXBaseSpecifier& base : record.bases()) {
      if (base.isVirtual()) refuse(base.getBeginLoc(), no_virtual);
      check_type(base.getType(), base.getBeginLoc());
    }
    for (const CXXMethodDecl* method : record.methods()) {
      if (method->isVirtualAsWritten()) refuse(method->getLocation(), no_virtual);
    }
    const unsigned alignment = context_->getTypeAlign(record.getTypeForDecl());
    for (const FieldDecl* field : record.fields()) {
      check_type(field->getType(), field->getLocation());
      // Packing that misaligns nothing, such as `#pragma pack(8)`, is harmless.
      const unsigned needed = context_->getTypeAlign(field->getType());
      if (!field->isBitField() &&
          (alignment < needed || context_->getFieldOffset(field) % needed != 0))
        refuse(field->hasAttr<PackedAttr>() ? field->getLocation() : record.getLocation(),
               no_packing);
    }
  }

  void check_use(const DeclRefExpr& reference) {
    const auto* variable = dyn_cast<VarDecl>(reference.getDecl());
    if (variable == nullptr || !variable->hasGlobalStorage()) return;
    if (in_constant_ && (is_shared(*variable) || is_module_variable(*variable)))
      refuse(reference.getLocation(), no_constant_addresses);
    // Clang may have put its value in its place, so that the IR does not name it.
    if (variable->getType()->isPointerType() || variable->getType()->isReferenceType())
      check(*variable);
  }

  /// A constant condition, such as `std::is_constant_evaluated()`, leaves one arm unreached.
  void visit_branch(const IfStmt& branch) {
    bool holds = branch.isNegatedConsteval();
    const bool is_known = branch.isConsteval() || branch.getCond()->EvaluateAsBooleanCondition(
                                                      holds, *context_, branch.isConstexpr());
    const Stmt* unreached = !is_known ? nullptr : holds ? branch.getElse() : branch.getThen();
    for (const Stmt* part : branch.children()) {
      if (part != unreached) visit(part);
    }
  }

  /// Leaves out what is never evaluated, and the bodies of lambdas, which are functions of their
  /// own.
  void visit(const Stmt* statement) {
    if (statement == nullptr ||
        isa<ConstantExpr, UnaryExprOrTypeTraitExpr, CXXNoexceptExpr, CXXThrowExpr>(statement))
      return;
    refuse(statement->getBeginLoc(), rule_against(*statement));
    if (const auto* declaration = dyn_cast<DeclStmt>(statement)) {
      for (const Decl* each : declaration->decls()) {
        if (const auto* variable = dyn_cast<VarDecl>(each)) check(*variable);
      }
    } else if (const auto* branch = dyn_cast<IfStmt>(statement)) {
      visit_branch(*branch);
    } else if (const auto* lambda = dyn_cast<LambdaExpr>(statement)) {
      for (const Expr* capture : lambda->capture_inits()) visit(capture);
    } else {
      if (const auto* reference = dyn_cast<DeclRefExpr>(statement)) check_use(*reference);
      if (const auto* member = dyn_cast<MemberExpr>(statement);
          member != nullptr && isa<FieldDecl>(member->getMemberDecl()))
        check_class(*cast<CXXRecordDecl>(member->getMemberDecl()->getDeclContext()));
      for (const Stmt* child : statement->children()) visit(child);
    }
  }

  bool is_users(clang::SourceLocation location) const {
    return location.isValid() && !in_library(context_->getSourceManager(), location);
  }

  /// Reports a rule once a line, however many instantiations break it.
  void refuse(clang::SourceLocation location, const char* rule) {
    if (rule == nullptr || !is_users(location)) return;
    const SourceManager& sources = context_->getSourceManager();
    const FileID file = sources.getFileID(sources.getExpansionLoc(location));
    if (reported_.emplace(file, sources.getExpansionLineNumber(location), rule).second) {
      report_error(context_->getDiagnostics(), location, rule);
    }
  }

  ASTContext* context_;
  const DiagnosticLog* log_;
  bool in_constant_ = false;
  llvm::DenseSet<const Decl*> checked_;
  std::set<std::tuple<FileID, unsigned, const char*>> reported_;
};

Restrictions::Restrictions(ASTContext& context, const DiagnosticLog& log)
    : checker_(std::make_unique<Checker>(context, log)) {}
Restrictions::~Restrictions() = default;

void Restrictions::check(const ValueDecl& reached) { checker_->check(reached); }

}  // namespace kjit
