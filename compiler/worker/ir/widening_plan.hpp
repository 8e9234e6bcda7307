#pragma once

#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {

struct WideningPlan {
  Widening widening;
  /// The calls that find a thread's own element of a widened View, and the instructions that write
  /// to one; each with its index into `widening.leaves`.
  std::vector<std::pair<Instruction*, unsigned>> elements;
  std::vector<std::pair<Instruction*, unsigned>> writes;
  /// If not empty, why widening would be wrong, or no faster.
  std::string obstacle;
};

/// For a contiguous variant whose arguments are bound.
WideningPlan plan_widening(const VariantIr& variant);

}  // namespace kjit::ir
