#pragma once

#include "compiler/worker/adjoint/subject.hpp"

namespace kjit::adjoint {

/// The variables that one turn of a loop overwrites, and where each sweep deals with them.
struct Frame {
  std::vector<AllocaInst*> variables;
  Instruction* save_before = nullptr;
  Instruction* restore_before = nullptr;
};

/// Saves each frame on a stack of the thread's own, and restores it from there. A stack that is
/// full moves to the launch's pool.
void keep_on_stack(const Subject& subject, ArrayRef<Frame> frames);

}  // namespace kjit::adjoint
