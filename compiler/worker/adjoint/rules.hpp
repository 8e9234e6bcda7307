#pragma once

#include "compiler/worker/adjoint/shadows.hpp"

namespace kjit::adjoint {

/// What each instruction does in the backward sweep. The code uses the kernel's own values freely,
/// and `Recall` later makes that valid.
class Rules {
 public:
  Rules(const Subject& subject, const Activity& activity, Shadows& shadows)
      : subject_(&subject), activity_(&activity), shadows_(&shadows) {}

  bool has_work(Instruction& each) const;
  /// For any instruction but a phi.
  void reverse(Builder& builder, Instruction& each);
  /// Hands the gradients of the block's phis to the values that came from `from`.
  void reverse_edge(Builder& builder, BasicBlock& from, BasicBlock& to);

  /// Sets the gradient of every value to zero.
  void clear(Builder& builder) const;

 private:
  AllocaInst* variable(Value* value, unsigned at);
  bool has_gradient(Value* value, int at) const;
  /// Leaves zero, for the next turn of a loop.
  Value* take(Builder& builder, Value* value, unsigned at);
  void add(Builder& builder, Value* value, int at, Value* gradient);

  void reverse_access(Builder& builder, Instruction& each, const Access& access);
  void reverse_moves(Builder& builder, Instruction& each);
  void reverse_arithmetic(Builder& builder, Instruction& each);

  const Subject* subject_;
  const Activity* activity_;
  Shadows* shadows_;
  MapVector<std::pair<Value*, unsigned>, AllocaInst*> variables_;
};

}  // namespace kjit::adjoint
