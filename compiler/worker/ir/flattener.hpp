#pragma once

#include <map>
#include <set>

#include "compiler/worker/ir/initialisers.hpp"
#include "compiler/worker/ir/simplifier.hpp"

namespace kjit::ir {

/// Inlines all that a function calls. Each helper is simplified once, whichever kernels use it.
class Flattener {
 public:
  Flattener(Simplifier& simplifier, Initialisers& initialisers)
      : simplifier_(&simplifier), initialisers_(&initialisers) {}

  /// A recursive call is unfolded for as long as constants decide its course. Throws Refusal where
  /// they do not.
  void flatten(Function& function);

  /// Works out the constants at namespace scope. Call it before any `flatten`.
  void run_initialisers(Module& module);

 private:
  /// Leaves calls to recursive functions.
  void inline_helpers(Function& function);
  void unfold_recursion(Function& function, int depth);
  /// A flat copy of the callee, with the call's constant arguments built in.
  Function& specialised_for(CallInst& call, int depth);

  Simplifier* simplifier_;
  Initialisers* initialisers_;
  std::set<const Function*> entered_;
  std::set<const Function*> finished_;
  std::set<const Function*> recursive_;
  /// Null while it is being made, or if that failed.
  std::map<std::pair<Function*, std::vector<Constant*>>, Function*> specialised_;
};

}  // namespace kjit::ir
