#pragma once

#include <llvm/IR/PassManager.h>

#include <memory>

#include "compiler/worker/ir/ir.hpp"

namespace llvm {
class Loop;
}

namespace kjit::ir {

/// Runs the few of LLVM's own passes that kjit uses before a device's compiler. They remove what
/// templates, lambdas and Views leave behind, and know no C function. More would be no faster, and
/// would bring in forms that C cannot spell.
class Simplifier {
 public:
  Simplifier();
  Simplifier(const Simplifier&) = delete;
  Simplifier& operator=(const Simplifier&) = delete;
  ~Simplifier();

  /// Puts variables in registers, folds constants, unrolls short loops and drops dead code.
  void simplify(Function& function);

  /// `pipeline` is written as for LLVM's `opt`.
  void run(Function& function, StringRef pipeline);

  /// The analyses are valid only inside `use`.
  void analyse(Function& function, function_ref<void(FunctionAnalysisManager&)> use);

 private:
  struct Managers;
  std::unique_ptr<Managers> managers_;
};

/// Whether a pragma says how to unroll the loop.
bool has_unroll_pragma(const Loop& loop);

/// Unrolls one short loop of each nest, if no pragma is on it. True if it did.
bool unroll_short_loops(Function& function, FunctionAnalysisManager& analyses,
                        unsigned most_trips = 4);

/// Reads a constant or a leaf in place, where a local variable was only a copy of it. Every thread
/// would else copy a table or a struct parameter that is indexed at run time.
bool forward_copies(Function& function);

/// Copies a small struct word by word where its source is a choice, as in `c ? a : b`. SROA can
/// then choose between values instead.
bool split_chosen_copies(Function& function);

bool drop_unread_locals(Function& function);

}  // namespace kjit::ir
