#include "compiler/worker/print/locals.hpp"

#include <fmt/core.h>

#include <map>

namespace kjit::print {
namespace {

/// Whether every user spells it as part of its own address or vector.
bool is_always_spelled_out(const Instruction& each) {
  if (isa<InsertElementInst>(each)) return true;
  return isa<GetElementPtrInst>(each) && all_of(each.uses(), [](const Use& use) {
           const User* user = use.getUser();
           return isa<GetElementPtrInst, LoadInst>(user) ||
                  (isa<StoreInst>(user) && use.getOperandNo() == 1) ||
                  (isa<AtomicRMWInst>(user) && use.getOperandNo() == 0);
         });
}

/// Whether the user is written once, evaluates the operand exactly once, and does so in its place.
bool can_hold_an_expression(const Use& use) {
  const auto* user = cast<Instruction>(use.getUser());
  if (isa<SelectInst>(user)) return use.getOperandNo() == 0;
  if (const auto* test = dyn_cast<FCmpInst>(user))
    return test->isRelational() && !test->isCommutative();
  if (isa<IntrinsicInst>(user)) return user->getType()->isFloatingPointTy();
  return isa<BinaryOperator, UnaryOperator, CastInst, ICmpInst, StoreInst, BranchInst, CallInst,
             AtomicRMWInst, ReturnInst>(user);
}

std::string declaration_of(const AllocaInst& local, const std::string& name) {
  return fmt::format(
      "  __align__({}) char {}[{}];\n", local.getAlign().value(), name,
      std::max<std::uint64_t>(ir::size_of(*local.getModule(), local.getAllocatedType()), 1));
}

}  // namespace

void Locals::find_statements(const BasicBlock& block, const Names& names) {
  constexpr int deepest = 5;
  struct Position {
    int writes_after;  // Of the statement that it is part of.
    int depth;
  };
  DenseMap<const User*, Position> positions;
  int writes_after = 0;
  for (const Instruction& each : reverse(block)) {
    if (isa<PHINode, AllocaInst>(each) || names.find(&each) != nullptr ||
        is_always_spelled_out(each))
      continue;
    const auto user = each.hasOneUse() ? positions.find(each.user_back()) : positions.end();
    const bool is_movable =
        !each.mayHaveSideEffects() && !each.hasName() && !each.getType()->isVectorTy();
    if (is_movable && user != positions.end() && can_hold_an_expression(*each.use_begin()) &&
        user->second.depth < deepest &&
        (!each.mayReadFromMemory() || user->second.writes_after == writes_after)) {
      const Position position{user->second.writes_after, user->second.depth + 1};
      positions[&each] = position;
      continue;
    }
    statements_.insert(&each);
    writes_after += static_cast<int>(each.mayHaveSideEffects());
    positions[&each] = {writes_after, 0};
  }
}

Locals::Locals(const Function& function, Names& names) {
  constexpr std::size_t longest_line = 90;
  for (const BasicBlock& block : function) find_statements(block, names);
  std::map<std::string, std::vector<std::string>> lines_by_type;
  for (const Instruction& each : instructions(function)) {
    if ((!isa<PHINode, AllocaInst>(each) && !is_statement(each)) || each.use_empty()) continue;
    const std::string name = names.fresh(each.getName());
    names.bind(&each, name);
    if (const auto* local = dyn_cast<AllocaInst>(&each)) {
      declarations_ += declaration_of(*local, name);
      continue;
    }
    const Type* type =
        isa<AtomicCmpXchgInst>(each) ? each.getOperand(1)->getType() : each.getType();
    std::vector<std::string>& lines = lines_by_type[type->isPointerTy() ? "char" : c_type(type)];
    if (lines.empty() || lines.back().size() > longest_line) lines.emplace_back();
    lines.back() += fmt::format("{}{}{}", lines.back().empty() ? "" : ", ",
                                type->isPointerTy() ? "*" : "", name);
  }
  for (const auto& [type, lines] : lines_by_type) {
    for (const std::string& line : lines) declarations_ += fmt::format("  {} {};\n", type, line);
  }
}

}  // namespace kjit::print
