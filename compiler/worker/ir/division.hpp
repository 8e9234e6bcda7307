#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// Gives every integer division and remainder a result, the same on each device and in each
/// variant. The two divisors that can trap, 0 and -1, multiply instead, and leave no remainder:
///
///   x / d   becomes   is_special ? x * d : x / (is_special ? 1 : d)
///
/// The test is of the divisor alone, so it leaves loops, and folds away for a constant. This must
/// run before any other pass, which would take such a division as proof that it is never reached.
void define_divisions(Function& function);

}  // namespace kjit::ir
