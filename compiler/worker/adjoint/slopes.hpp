#pragma once

#include "compiler/worker/adjoint/subject.hpp"

// The derivatives of floating-point operations.
namespace kjit::adjoint {

/// Whether its derivative is zero wherever it has one, as for `floor`.
bool is_flat(const Instruction& operation);

/// The derivative of the result by one operand; null for an operation that kjit does not know.
Value* slope_of(Builder& builder, Instruction& operation, unsigned operand);

/// `gradient * slope`, but zero if either is, even where the other is infinite. Compilers compute
/// values that the code then does not choose, and these must not spoil a gradient.
Value* scaled(Builder& builder, Value* gradient, Value* slope);

}  // namespace kjit::adjoint
