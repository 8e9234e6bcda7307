#pragma once

#include "compiler/worker/ir/recompute.hpp"

// Which of a block's threads run an instruction.
namespace kjit::ir {

/// Whether it compares `local_id()` with 0.
bool tests_for_leader(const Instruction& instruction);

/// Whether only the block's first thread gets there.
bool is_only_for_leader(const Instruction& instruction);

/// All that may differ between a block's threads, given the instructions where that starts. Nothing
/// unless it can be shown that all threads make each call of `barrier` together.
std::optional<SetVector<const Value*>> find_differing(
    Function& thread, StringRef barrier, function_ref<bool(const Instruction&)> differs);

/// The same for the dialect's natives and barriers, where only that matters.
bool has_uniform_barriers(Function& thread);

}  // namespace kjit::ir
