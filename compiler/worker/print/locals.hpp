#pragma once

#include <llvm/ADT/DenseSet.h>

#include "compiler/worker/print/scope.hpp"

namespace kjit::print {

/// Decides which of a function's values get a variable, and names them. The others are written out
/// where they are used.
class Locals {
 public:
  /// Leaves alone a value that has a name already.
  Locals(const Function& function, Names& names);

  /// All are declared first, so that no `goto` passes a declaration.
  const std::string& declarations() const { return declarations_; }

  bool is_statement(const Instruction& instruction) const {
    return statements_.contains(&instruction);
  }

 private:
  void find_statements(const BasicBlock& block, const Names& names);

  DenseSet<const Instruction*> statements_;
  std::string declarations_;
};

}  // namespace kjit::print
