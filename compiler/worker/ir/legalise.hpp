#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// Whether `legalise` leaves nothing of this intrinsic for the printer.
bool is_legalised_away(const IntrinsicInst& call);

}  // namespace kjit::ir
