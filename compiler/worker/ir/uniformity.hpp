#pragma once

#include "compiler/worker/ir/ir.hpp"

// Which of a block's threads run an instruction.
namespace kjit::ir {

/// Whether it compares `local_id()` with 0.
bool tests_for_leader(const Instruction& instruction);

/// Whether only the block's first thread gets there.
bool is_only_for_leader(const Instruction& instruction);

/// Whether it can be shown that all of a block's threads reach each barrier, or none does.
bool has_uniform_barriers(Function& thread);

}  // namespace kjit::ir
