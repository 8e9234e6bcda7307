#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// An operation that made a NaN.
struct NanReport {
  Value* site;
  /// Such as `a division`.
  Value* operation;
  /// The 64-bit count of its operands, and the bits of each as a double.
  Value* count;
  std::array<Value*, 3> operands;
};

/// NVIDIA's maths functions come inlined, at their caller's line. They make NaNs that they then
/// test for, so there a NaN counts only if it outlives its line.
enum class Maths : std::uint8_t { called, inlined };

/// Finds each operation that gives a NaN although no operand is one. `report` ends the block that
/// is reached when the function then acts on that NaN; see taint.hpp.
void check_nans(Function& function, function_ref<std::string(const Instruction&)> site_of,
                Maths maths, function_ref<void(Builder&, const NanReport&)> report);

}  // namespace kjit::ir
