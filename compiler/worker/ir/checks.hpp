#pragma once

// The dialect's checks, but for those of Views, which the library makes itself.

#include "compiler/worker/ir/lowering.hpp"

namespace kjit::ir {

/// Checks subscripts, integer divisions and casts to integers. It takes the code as Clang emits it,
/// before any pass can draw conclusions from what is undefined.
void check_operations(Function& function);

/// Notes each load that a store to its place follows at once, as in `+=`. Whatever races with that
/// load races with the store, so `mark_shared_accesses` leaves it out.
void note_updates(Function& thread);

/// Checks each access to a local, shared or constant array against the whole of that array, however
/// the pointer came about.
void check_objects(Function& thread);

/// Reports an operation that makes a NaN; see nan_check.hpp.
void check_nans(Function& thread, const Lowering& lowering);

/// For the race check, marks each access that another thread could see, and each barrier.
void mark_shared_accesses(Function& thread, const Lowering& lowering);

}  // namespace kjit::ir
