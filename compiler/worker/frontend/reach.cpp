#include "compiler/worker/frontend/reach.hpp"

#include <llvm/ADT/DenseSet.h>

#include "compiler/worker/ir/ir.hpp"

namespace kjit {
namespace {

template <class Add>
void for_each_global_in(const llvm::Value* value, const Add& add) {
  if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(value)) {
    add(global);
  } else if (const auto* constant = llvm::dyn_cast<llvm::Constant>(value)) {
    for (const llvm::Value* part : constant->operands()) for_each_global_in(part, add);
  }
}

}  // namespace

const Reach::Uses& Reach::uses_in(const llvm::GlobalValue& user) {
  const auto [place, is_new] = uses_.try_emplace(&user);
  Uses& uses = place->second;
  if (!is_new) return uses;
  const llvm::DILocation* location = nullptr;
  const auto add = [&](const llvm::GlobalValue* used) { uses.emplace_back(used, location); };
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&user)) {
    for (const llvm::BasicBlock& block : *function) {
      // What a throw makes does not count: the throw is refused, unless it is never reached.
      if (llvm::any_of(block,
                       [](const auto& each) { return ir::callee_name(&each) == "__cxa_throw"; }))
        continue;
      for (const llvm::Instruction& each : block) {
        location = each.getDebugLoc().get();
        for (const llvm::Value* operand : each.operands()) for_each_global_in(operand, add);
      }
    }
  } else if (user.getNumOperands() > 0) {
    for_each_global_in(user.getOperand(0), add);
  }
  return uses;
}

std::vector<Reached> Reach::from(const llvm::Function& kernel) {
  std::vector<std::pair<const llvm::GlobalValue*, ir::Place>> all = {{&kernel, {}}};
  llvm::DenseSet<const llvm::GlobalValue*> seen = {&kernel};
  std::vector<Reached> reached;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto [user, place] = all[i];
    if (const clang::ValueDecl* decl = translation_->decl_of(user->getName()))
      reached.push_back({decl, place});
    for (const auto& [used, location] : uses_in(*user)) {
      if (!seen.insert(used).second) continue;
      const ir::Place own = ir::users_place(location);
      all.emplace_back(used, own.line != 0 ? own : place);
    }
  }
  return reached;
}

}  // namespace kjit
