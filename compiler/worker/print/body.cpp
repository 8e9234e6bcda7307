// Control flow follows the dominator tree. A block with one way in is printed on that edge. Any
// other *follows* its dominator, or the loop that its dominator is in and it is not. An edge to a
// follower is nothing, `break` or `continue` where that leads there, and else a `goto`. So every
// graph can be printed, and usual code comes out as it was written.

#include "compiler/worker/print/body.hpp"

#include <fmt/core.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/Dominators.h>

#include "compiler/worker/ir/refusal.hpp"
#include "compiler/worker/print/expressions.hpp"
#include "compiler/worker/print/locals.hpp"
#include "compiler/worker/print/unrolling.hpp"
#include "compiler/worker/source_files.hpp"
#include "support/text.hpp"

namespace kjit::print {
namespace {

struct Line {
  std::string text;
  const Instruction* origin = nullptr;
  /// If set, the line is that block's label, and is dropped unless something jumps there.
  const BasicBlock* label = nullptr;
  /// Changes of the indentation, before and after it.
  int closes = 0;
  int opens = 0;
};

struct Code {
  std::vector<Line> lines;
  /// Whether control can run off its end.
  bool falls_through = true;

  void append(Code more) {
    std::ranges::move(more.lines, std::back_inserter(lines));
    falls_through = more.falls_through;
  }
  std::size_t size() const {
    return static_cast<std::size_t>(std::ranges::count(lines, nullptr, &Line::label));
  }
};

/// Where control goes by running off the end (null for a return), by `continue`, and by `break`.
struct Exits {
  const BasicBlock* next = nullptr;
  const BasicBlock* again = nullptr;
  const BasicBlock* out = nullptr;
};

class BodyPrinter {
 public:
  BodyPrinter(Function& function, Names& names, Preamble& preamble,
              FunctionAnalysisManager& analyses)
      : function_(&function),
        names_(&names),
        locals_(function, names),
        expressions_(names, preamble),
        analyses_(&analyses),
        dominators_(&analyses.getResult<DominatorTreeAnalysis>(function)),
        loops_(&analyses.getResult<LoopAnalysis>(function)) {
    for (const BasicBlock* block : ReversePostOrderTraversal(&function)) {
      if (!block->isEntryBlock()) place(*block);
    }
  }

  std::string print() {
    const Code code = tree(function_->getEntryBlock(), {});
    std::string text = locals_.declarations();
    ir::Place place;
    int depth = 1;
    for (const Line& line : code.lines) {
      if (line.label != nullptr && !labels_.contains(line.label)) continue;
      if (line.origin != nullptr && ir::users_place(*line.origin).line != 0)
        place = ir::users_place(*line.origin);
      if (line.origin != nullptr && place.line != 0) {
        text += fmt::format("#line {} {}\n", place.line,
                            string_literal(SourceFiles::without_virtual_folders(place.file)));
      }
      depth -= line.closes;
      text.append(2 * static_cast<std::size_t>(std::min(depth, 30)), ' ');
      text += line.label != nullptr ? label_of(*line.label) + ":;\n" : line.text + '\n';
      depth += line.opens;
    }
    return text;
  }

 private:
  void place(const BasicBlock& block) {
    const BasicBlock* parent = dominators_->getNode(&block)->getIDom()->getBlock();
    const auto ways_in = count_if(predecessors(&block), [&](const BasicBlock* from) {
      return !dominators_->dominates(&block, from);
    });
    const Loop* left = nullptr;
    for (const Loop* loop = loops_->getLoopFor(parent); loop != nullptr && !loop->contains(&block);
         loop = loop->getParentLoop())
      left = loop;
    // What is done just before a `break` or a `return` stays inside the loop.
    const bool is_early_exit =
        !loops_->isLoopHeader(parent) && dominators_->getNode(&block)->isLeaf();
    if (ways_in == 1 && (left == nullptr || is_early_exit)) {
      on_their_edge_.insert(&block);
    } else if (!only_returns(block)) {
      (left != nullptr ? after_loop_[left->getHeader()] : after_block_[parent]).push_back(&block);
    }
  }

  static bool only_returns(const BasicBlock& block) {
    return isa<ReturnInst>(block.front()) && block.front().getNumOperands() == 0;
  }

  std::string label_of(const BasicBlock& block) {
    return fmt::format("label{}", labels_.try_emplace(&block, labels_.size() + 1).first->second);
  }

  static Code jump(std::string text) { return {{{std::move(text)}}, false}; }

  static Exits toward(const std::vector<const BasicBlock*>& followers, std::size_t index,
                      Exits exits) {
    if (index < followers.size()) exits.next = followers[index];
    return exits;
  }

  void append_followers(Code& code, const std::vector<const BasicBlock*>& followers,
                        const Exits& exits) {
    for (std::size_t i = 0; i < followers.size(); ++i)
      code.append(tree(*followers[i], toward(followers, i + 1, exits)));
  }

  /// The block, with all that it dominates.
  Code tree(const BasicBlock& block, const Exits& exits) {
    Code code{{{.label = &block}}};
    if (!loops_->isLoopHeader(&block)) {
      code.append(block_and_followers(block, exits));
      return code;
    }
    const std::vector<const BasicBlock*> followers = after_loop_.lookup(&block);
    const std::string pragma = unroll_pragma(
        *loops_->getLoopFor(&block), analyses_->getResult<ScalarEvolutionAnalysis>(*function_));
    if (!pragma.empty()) code.lines.push_back({pragma});
    code.lines.push_back({.text = "for (;;) {", .opens = 1});
    code.append(block_and_followers(block, {&block, &block, toward(followers, 0, exits).next}));
    code.append({{{.text = "}", .closes = 1}}});
    append_followers(code, followers, exits);
    return code;
  }

  Code block_and_followers(const BasicBlock& block, const Exits& exits) {
    Code code;
    for (const Instruction& each : block) {
      if (each.isTerminator() || !locals_.is_statement(each)) continue;
      const std::string* name = names_->find(&each);
      const bool is_fenced = ir::is_ordered_atomic(each);
      if (is_fenced) code.lines.push_back({"__threadfence();"});
      code.lines.push_back(
          {(name != nullptr ? *name + " = " : "") + expressions_.definition(each) + ';', &each});
      if (is_fenced) code.lines.push_back({"__threadfence();"});
    }
    const std::vector<const BasicBlock*> followers = after_block_.lookup(&block);
    code.append(ending(*block.getTerminator(), toward(followers, 0, exits)));
    append_followers(code, followers, exits);
    return code;
  }

  Code ending(const Instruction& last, const Exits& exits) {
    if (isa<UnreachableInst>(last)) return jump("__builtin_unreachable();");
    if (isa<ReturnInst>(last)) {
      if (last.getNumOperands() > 0)
        return jump("return " + expressions_.value(last.getOperand(0)) + ';');
      return exits.next == nullptr ? Code() : jump("return;");
    }
    const auto& branch = cast<BranchInst>(last);
    Code first = edge(*branch.getParent(), *branch.getSuccessor(0), exits);
    if (branch.isUnconditional() || branch.getSuccessor(0) == branch.getSuccessor(1)) return first;
    Code second = edge(*branch.getParent(), *branch.getSuccessor(1), exits);

    // An arm that leaves goes first, and then needs no `else`.
    const bool swaps = first.size() == 0 || (!second.falls_through &&
                                             (first.falls_through || second.size() < first.size()));
    if (swaps) std::swap(first, second);
    const std::string condition = swaps ? expressions_.negation(branch.getCondition())
                                        : expressions_.value(branch.getCondition());
    const bool has_else = first.falls_through && second.size() > 0;
    const bool falls_through = first.falls_through || second.falls_through;
    Code code{{{.text = "if (" + condition + ") {", .origin = &last, .opens = 1}}};
    code.append(std::move(first));
    code.lines.push_back(
        {.text = has_else ? "} else {" : "}", .closes = 1, .opens = has_else ? 1 : 0});
    code.append(std::move(second));
    if (has_else) code.lines.push_back({.text = "}", .closes = 1});
    code.falls_through = falls_through;
    return code;
  }

  /// All at once: a phi that reads another of its block gets the value from before.
  Code assign_phis(const BasicBlock& from, const BasicBlock& to) {
    std::string saved;
    std::vector<std::string> assignments;
    for (const PHINode& phi : to.phis()) {
      const Value* value = phi.getIncomingValueForBlock(&from);
      if (value == &phi || isa<UndefValue>(value) || phi.use_empty()) continue;
      std::string source = expressions_.value(value);
      if (isa<PHINode>(value) && cast<PHINode>(value)->getParent() == &to) {
        const std::string copy = names_->fresh("before");
        saved += fmt::format(" {} {} = {};", c_type(phi.getType()), copy, source);
        source = copy;
      }
      assignments.push_back(fmt::format("{} = {};", expressions_.value(&phi), source));
    }
    Code code;
    if (!saved.empty()) code.lines.push_back({.text = '{' + saved, .opens = 1});
    for (std::string& each : assignments) code.lines.push_back({std::move(each)});
    if (!saved.empty()) code.lines.push_back({.text = "}", .closes = 1});
    return code;
  }

  Code edge(const BasicBlock& from, const BasicBlock& to, const Exits& exits) {
    Code code = assign_phis(from, to);
    if (on_their_edge_.contains(&to) && !dominators_->dominates(&to, &from)) {
      code.append(tree(to, exits));
    } else if (only_returns(to)) {
      code.append(ending(to.front(), exits));
    } else if (&to != exits.next) {
      code.append(jump(&to == exits.again ? "continue;"
                       : &to == exits.out ? "break;"
                                          : "goto " + label_of(to) + ';'));
    }
    return code;
  }

  Function* function_;
  Names* names_;
  Locals locals_;
  Expressions expressions_;
  FunctionAnalysisManager* analyses_;
  const DominatorTree* dominators_;
  const LoopInfo* loops_;
  DenseSet<const BasicBlock*> on_their_edge_;
  DenseMap<const BasicBlock*, std::vector<const BasicBlock*>> after_block_;
  DenseMap<const BasicBlock*, std::vector<const BasicBlock*>> after_loop_;
  DenseMap<const BasicBlock*, std::size_t> labels_;
};

}  // namespace

std::string print_body(Function& function, Names names, Preamble& preamble,
                       ir::Simplifier& passes) {
  std::string text;
  passes.analyse(function, [&](FunctionAnalysisManager& analyses) {
    text = BodyPrinter(function, names, preamble, analyses).print();
  });
  return text;
}

}  // namespace kjit::print
