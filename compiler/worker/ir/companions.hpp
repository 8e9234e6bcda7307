#pragma once

#include <llvm/ADT/DenseMap.h>

#include <functional>

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// Builds, on demand, a second value beside a value of the function: one that takes the same way
/// through each phi.
class Companions {
 public:
  /// Gets a builder that stands after the value, if that is an instruction. It may call `of`. For a
  /// phi it gives null, to have a phi of the companions.
  using Make = std::function<Value*(Builder&, Value&)>;

  /// With no type, each companion has its value's.
  Companions(Function& function, Type* type, Make make)
      : function_(&function), type_(type), make_(std::move(make)) {}

  Value* of(Value* value);

 private:
  Value* make(Value* value);

  Function* function_;
  Type* type_;
  Make make_;
  DenseMap<Value*, Value*> made_;
  SmallVector<std::pair<PHINode*, PHINode*>> unfilled_;
  bool is_busy_ = false;
};

/// The instructions whose values depend on the seeds, through those that `passes` lets through.
/// The seeds are among them.
DenseSet<Value*> downstream_of(ArrayRef<Instruction*> seeds,
                               function_ref<bool(const Instruction&)> passes);

}  // namespace kjit::ir
