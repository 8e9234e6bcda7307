#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// Works out constants that C++ would compute when the program starts, or when their declaration is
/// first reached, such as `const float r = 1 / std::sqrt(2.0f)`. One that cannot be worked out
/// stays a mutable variable, and is refused if a kernel uses it.
class Initialisers {
 public:
  /// `constant` is written only by its initialiser.
  void add(GlobalVariable& constant) { waiting_.push_back(&constant); }

  /// Call it with each function once that is flat and simplified. True if it has changed.
  bool evaluate_in(Function& function);

 private:
  std::vector<GlobalVariable*> waiting_;
};

}  // namespace kjit::ir
