#pragma once

#include "compiler/worker/ir/companions.hpp"

namespace kjit::ir {

/// Follows bad values until the code acts on one: it stores it, passes it on, or branches by it.
/// Compilers and maths libraries compute values that they then do not choose, and those are no
/// fault of the program's.
///
/// A value's taint is a 32-bit number that says where it went bad, or 0. The higher one wins.
struct Taint {
  std::vector<Instruction*> sources;
  /// The taint of a source. `inherited` is that of its operands.
  std::function<Value*(Builder&, Instruction&, Value* inherited)> of_source;
  /// If set, gives what remains of the taint that a computation takes from its operands.
  std::function<Value*(Builder&, Instruction&, Value* inherited)> filter;
  /// Ends a block that is reached with a taint.
  std::function<void(Builder&, Value* taint)> report;
};

/// The function must have no unreachable block.
void follow_taint(Function& function, const Taint& taint);

}  // namespace kjit::ir
