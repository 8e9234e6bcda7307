#pragma once

#include "compiler/worker/adjoint/subject.hpp"

namespace kjit::adjoint {

/// Leaves only scalars, with loads and stores for copies, and loops that each have one way in and
/// one way round. The first phi of each counts its turns from 0. The function then has at most one
/// return. Refuses what cannot be run again.
void prepare(const Subject& subject, Simplifier& simplifier);

}  // namespace kjit::adjoint
