#include "compiler/worker/frontend/widening.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/ParentMap.h>
#include <clang/AST/StmtCXX.h>
#include <fmt/core.h>

#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/parameters.hpp"

namespace kjit {
namespace {

using namespace clang;

bool is_librarys(const Decl* decl) {
  return decl != nullptr &&
         in_library(decl->getASTContext().getSourceManager(), decl->getLocation());
}

/// The N of `kjit::tid<N>`, 1 for `kjit::tid`, and 0 for any other function.
int rank_of_tid(const FunctionDecl* callee) {
  if (!is_librarys(callee) || callee->getIdentifier() == nullptr || callee->getName() != "tid")
    return 0;
  const TemplateArgumentList* arguments = callee->getTemplateSpecializationArgs();
  return arguments != nullptr ? static_cast<int>(arguments->get(0).getAsIntegral().getExtValue())
                              : 1;
}

/// A pointer could lead to a widened element behind the proof's back. Volatile elements and mutable
/// members are as bad: the one must stay in memory, and the other would be shared by the lanes.
bool defeats_proof(QualType type) {
  if (const auto* view = as_view(type))
    return defeats_proof(view->getTemplateArgs()[0].getAsType());
  if (type.isVolatileQualified()) return true;
  const Type* element = type->getBaseElementTypeUnsafe();
  const CXXRecordDecl* record = element->getAsCXXRecordDecl();
  if (record == nullptr) return element->isPointerType() || element->isReferenceType();
  return llvm::any_of(record->fields(),
                      [](const FieldDecl* field) {
                        return field->isMutable() || defeats_proof(field->getType());
                      }) ||
         llvm::any_of(record->bases(),
                      [](const CXXBaseSpecifier& base) { return defeats_proof(base.getType()); });
}

class Prover {
 public:
  Prover(const FunctionDecl& function, const Tokens& tokens, const Edits& edits)
      : function_(&function), tokens_(&tokens), parents_(function.getBody()), result_{{}, edits} {
    gather(function.getBody(), false);
  }

  std::optional<WidenedKernel> prove(const LoweredKernel& kernel, CallGraph& calls) {
    const auto name = tokens_->index_of(function_->getLocation());
    if (!is_followed_ || !name || !tokens_->is(*name + 1, tok::l_paren) ||
        !is_short_and_plain(calls))
      return std::nullopt;
    std::size_t largest = 0;
    for (const ParmVarDecl* parameter : function_->parameters()) {
      const Parameter& leaf = kernel.signature.parameters[parameter->getFunctionScopeIndex()];
      if (leaf.kind == Parameter::Kind::pack ||
          defeats_proof(parameter->getType().getNonReferenceType()))
        return std::nullopt;
      const bool suits = leaf.kind == Parameter::Kind::view &&
                         leaf.dtype.kind() != DType::Kind::opaque && leaf.dtype.size() <= 8 &&
                         result_.widening.leaves.size() < 32;
      if (suits && widen(*parameter, leaf.rank)) largest = std::max(largest, leaf.dtype.size());
    }
    if (largest == 0 || !rewrite_positions()) return std::nullopt;
    result_.widening.width = static_cast<int>(16 / largest);
    result_.edits.by_token[*name + 1].after = "kjit_lane_state& kjit_lane, ";
    return std::move(result_);
  }

 private:
  struct Reference {
    const DeclRefExpr* expression;
    bool is_in_lambda;
  };
  enum class Access { unknown, read, write, update };

  void gather(const Stmt* statement, bool is_in_lambda) {
    if (statement == nullptr) return;
    // The one hides its operand from `parents_`; the other can return in the middle of a store.
    is_followed_ &= !isa<ArrayInitLoopExpr, StmtExpr>(statement);
    if (const auto* name = dyn_cast<DeclRefExpr>(statement))
      references_[name->getDecl()].push_back({name, is_in_lambda});
    const auto* call = dyn_cast<CallExpr>(statement);
    if (call != nullptr && !is_in_lambda && rank_of_tid(call->getDirectCallee()) != 0)
      positions_.push_back(call);
    for (const Stmt* child : statement->children())
      gather(child, is_in_lambda || isa<LambdaExpr>(statement));
  }

  /// Running a long kernel several times a thread would cost more parallelism than widening gains.
  bool is_short_and_plain(CallGraph& calls) const {
    const FunctionDecl* pattern = function_->getTemplateInstantiationPattern();
    if (pattern != nullptr &&
        llvm::any_of(pattern->parameters(), [](auto* each) { return each->isParameterPack(); }))
      return false;
    std::size_t call_count = 0;
    for (const CallGraph::Call& reached : calls.reached_from(*function_)) {
      if (is_librarys(reached.callee)) continue;
      const CallGraph::Body& body = calls.body_of(*reached.callee);
      call_count += body.calls.size();
      if (body.has_loop || body.obtains_pointer || call_count > 64) return false;
      for (const CallGraph::Call& call : body.calls) {
        const auto is_it = [&](const CallExpr* own) { return own->getExprLoc() == call.location; };
        if (rank_of_tid(call.callee) != 0 && llvm::none_of(positions_, is_it)) return false;
      }
    }
    return true;
  }

  const Stmt* user_of(const Stmt* expression) const {
    const Stmt* user = parents_.getParent(expression);
    const auto* conversion = dyn_cast_or_null<ImplicitCastExpr>(user);
    const bool changes_nothing =
        isa_and_nonnull<ParenExpr, ExprWithCleanups>(user) ||
        (conversion != nullptr && (conversion->getCastKind() == CK_NoOp ||
                                   conversion->getCastKind() == CK_UncheckedDerivedToBase));
    return changes_nothing ? user_of(user) : user;
  }

  static bool is_load(const Stmt* user) {
    const auto* conversion = dyn_cast_or_null<ImplicitCastExpr>(user);
    return conversion != nullptr && conversion->getCastKind() == CK_LValueToRValue;
  }

  bool is_never_changed(const ValueDecl* variable) const {
    if (variable->getType().isConstQualified()) return true;
    return llvm::all_of(references_.at(variable),
                        [&](const Reference& each) { return is_load(user_of(each.expression)); });
  }

  /// Whether `index` is the thread's position in that dimension of a launch of that rank.
  bool is_own(const Expr* index, int dimension, int rank, int depth = 0) {
    const QualType type = index->getType();
    if (!type->isIntegerType() || function_->getASTContext().getIntWidth(type) < 32 || depth > 32)
      return false;
    result_.widening.is_narrow |= function_->getASTContext().getIntWidth(type) < 64;
    index = index->IgnoreParens();
    if (const auto* conversion = dyn_cast<CastExpr>(index))
      return is_own(conversion->getSubExpr(), dimension, rank, depth + 1);
    if (const auto* call = dyn_cast<CallExpr>(index))
      return rank == 1 && rank_of_tid(call->getDirectCallee()) == 1;
    const auto* name = dyn_cast<DeclRefExpr>(index);
    if (name == nullptr || !references_.contains(name->getDecl()) ||
        !is_never_changed(name->getDecl()))
      return false;
    if (const auto* binding = dyn_cast<BindingDecl>(name->getDecl())) {
      const auto* whole = cast<DecompositionDecl>(binding->getDecomposedDecl());
      const auto* call = dyn_cast<CallExpr>(whole->getInit()->IgnoreImplicit());
      return call != nullptr && rank_of_tid(call->getDirectCallee()) == rank &&
             whole->bindings()[static_cast<std::size_t>(dimension)] == binding;
    }
    const auto* variable = dyn_cast<VarDecl>(name->getDecl());
    return variable != nullptr && variable->isLocalVarDecl() &&
           !variable->getType()->isReferenceType() && variable->hasInit() &&
           is_own(variable->getInit(), dimension, rank, depth + 1);
  }

  /// Whether an element is only read there, and its address goes nowhere but into the library.
  bool is_only_read(const Expr* element) const {
    const Stmt* user = user_of(element);
    if (is_load(user)) return true;
    if (const auto* choice = dyn_cast_or_null<ConditionalOperator>(user))
      return is_only_read(choice);
    if (const auto* member = dyn_cast_or_null<MemberExpr>(user)) {
      const auto* method = dyn_cast<CXXMethodDecl>(member->getMemberDecl());
      return method != nullptr && method->isConst() && is_librarys(method);
    }
    const auto* whole = cast<Expr>(outermost(element, user));
    if (!whole->getType().isConstQualified()) return false;
    if (const auto* copy = dyn_cast_or_null<CXXConstructExpr>(user))
      return is_librarys(copy->getConstructor());
    const auto* call = dyn_cast_or_null<CallExpr>(user);
    return call != nullptr && is_librarys(call->getDirectCallee()) &&
           !call->getType()->isPointerType() &&
           (!call->isGLValue() || is_statement(call) || is_only_read(call));
  }

  /// The child of `user` that holds `part`.
  const Stmt* outermost(const Stmt* part, const Stmt* user) const {
    while (parents_.getParent(part) != user) part = parents_.getParent(part);
    return part;
  }

  bool is_statement(const Stmt* expression) const {
    const Stmt* user = user_of(expression);
    const auto* branch = dyn_cast_or_null<IfStmt>(user);
    if (branch == nullptr) return isa_and_nonnull<CompoundStmt, SwitchCase>(user);
    const Stmt* whole = outermost(expression, user);
    return whole == branch->getThen() || whole == branch->getElse();
  }

  Access access_to(const Expr* element) const {
    const Stmt* user = user_of(element);
    const Stmt* whole = outermost(element, user);
    const auto stored = [&](bool reads_too) {
      if (!is_statement(user)) return Access::unknown;
      return reads_too ? Access::update : Access::write;
    };
    if (const auto* binary = dyn_cast_or_null<BinaryOperator>(user);
        binary && binary->isAssignmentOp() && binary->getLHS() == whole)
      return stored(binary->isCompoundAssignmentOp());
    if (const auto* unary = dyn_cast_or_null<UnaryOperator>(user);
        unary && unary->isIncrementDecrementOp())
      return stored(true);
    if (const auto* call = dyn_cast_or_null<CXXOperatorCallExpr>(user);
        call && call->isAssignmentOp() && call->getArg(0) == whole &&
        is_librarys(call->getDirectCallee()))
      return stored(call->getOperator() != OO_Equal || !call->getDirectCallee()->isTrivial());
    return is_only_read(element) ? Access::read : Access::unknown;
  }

  bool widen(const ParmVarDecl& view, int rank) {
    Widening::Leaf leaf{view.getFunctionScopeIndex()};
    std::set<std::size_t> stores;
    for (const auto& [name, is_in_lambda] : references_[&view]) {
      if (is_in_lambda) return false;
      const Stmt* user = user_of(name);
      const auto* member = dyn_cast_or_null<MemberExpr>(user);
      if (member != nullptr &&
          llvm::is_contained({"size", "shape"}, member->getMemberDecl()->getNameAsString()))
        continue;
      const auto* call = dyn_cast_or_null<CXXOperatorCallExpr>(user);
      if (call == nullptr ||
          (call->getOperator() != OO_Subscript && call->getOperator() != OO_Call) ||
          call->getArg(0) != outermost(name, call))
        return false;
      for (int d = 0; d < rank; ++d) {
        if (!is_own(call->getArg(static_cast<unsigned>(d) + 1), d, rank)) return false;
      }
      const Access access = access_to(call);
      if (access == Access::unknown) return false;
      leaf.is_read |= access != Access::write;
      if (access == Access::read) continue;
      const auto start = tokens_->index_of(user_of(call)->getBeginLoc());
      if (!start) return false;
      stores.insert(*start);
    }
    leaf.is_written = !stores.empty();
    if (!leaf.is_read && !leaf.is_written) return false;
    for (const std::size_t start : stores)
      result_.edits.by_token[start].before.insert(
          0, fmt::format("kjit_lane.stored |= {}U, ", 1U << result_.widening.leaves.size()));
    result_.widening.leaves.push_back(leaf);
    return true;
  }

  bool rewrite_positions() {
    for (const CallExpr* call : positions_) {
      const auto first = tokens_->index_of(call->getBeginLoc());
      const auto last = tokens_->index_of(call->getRParenLoc());
      if (!first || !last) return false;
      for (std::size_t at = *first; at < *last; ++at) result_.edits.by_token[at].erased = true;
      const int rank = rank_of_tid(call->getDirectCallee());
      result_.edits.by_token[*last].before =
          rank == 1 ? " kjit_lane.tid("
                    : fmt::format(" kjit_lane.at<::{}::kjit::Index<{}>>(", program_namespace, rank);
    }
    return true;
  }

  const FunctionDecl* function_;
  const Tokens* tokens_;
  ParentMap parents_;
  WidenedKernel result_;
  bool is_followed_ = true;
  std::map<const ValueDecl*, std::vector<Reference>> references_;
  std::vector<const CallExpr*> positions_;
};

}  // namespace

std::optional<WidenedKernel> find_widening(const clang::FunctionDecl& function,
                                           const LoweredKernel& kernel, CallGraph& calls,
                                           const Tokens& tokens, const Edits& edits) {
  if (!kernel.traits.block.empty() || kernel.traits.can_fail || kernel.traits.uses_variables)
    return std::nullopt;
  return Prover(function, tokens, edits).prove(kernel, calls);
}

}  // namespace kjit
