#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// What an atomic does to its target, where a run of them can be done as one. Values are gathered
/// as *partials*. Those of a floating-point minimum or maximum are integers in the same order,
/// which a GPU has atomics for, and the CPU vectorises.
class Operation {
 public:
  /// Nothing unless it is a relaxed atomic of such a kind, whose result is unused.
  static std::optional<Operation> of(const Instruction& instruction);
  /// What that atomic adds, or compares with. The pointer is its first operand.
  static Value* operand_of(Builder& builder, Instruction& atomic);

  Type* type() const { return type_; }
  std::uint64_t bytes() const { return type_->getScalarSizeInBits() / 8; }
  bool rounds() const { return kind_ == AtomicRMWInst::FAdd; }

  Value* to_partial(Builder& builder, Value* value) const;
  /// The partial that changes nothing.
  Constant* identity() const;
  Value* combine(Builder& builder, Value* a, Value* b) const;
  /// Combines a partial into one in memory.
  void update(Builder& builder, Value* pointer, Value* partial, bool is_atomic) const;
  /// Does to the target what the partial stands for.
  void apply(Builder& builder, Value* target, Value* partial) const;

  friend bool operator==(const Operation&, const Operation&) = default;

 private:
  Operation(AtomicRMWInst::BinOp kind, Type* type, Function* real_bound = nullptr)
      : kind_(kind), type_(type), real_bound_(real_bound) {}

  /// What is done to partials.
  AtomicRMWInst::BinOp kind_;
  Type* type_;
  /// The library's function, if partials are integers in place of floating-point numbers.
  Function* real_bound_;
};

}  // namespace kjit::ir
