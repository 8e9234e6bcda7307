#pragma once

#include "compiler/worker/adjoint/subject.hpp"

namespace kjit::adjoint {

/// Adds the backward sweep to a prepared function: it goes back along the very path that the
/// forward run took.
void add_sweep(const Subject& subject);

}  // namespace kjit::adjoint
