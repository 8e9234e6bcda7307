#pragma once

#include "compiler/worker/adjoint/objects.hpp"

namespace kjit::adjoint {

/// What the adjoint's forward run does to memory.
struct Replay {
  Replay(const Subject& subject, const Objects& objects);

  /// Writes that nothing in the kernel reads afterwards. It leaves them out.
  SmallPtrSet<Instruction*, 16> needless;
  /// Loads that would still give the same value at its end.
  SmallPtrSet<const Instruction*, 16> lasting;
};

}  // namespace kjit::adjoint
