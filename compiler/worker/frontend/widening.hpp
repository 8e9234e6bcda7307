#pragma once

#include <optional>

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/frontend/calls.hpp"
#include "compiler/worker/frontend/edits.hpp"

namespace kjit {

struct WidenedKernel {
  Widening widening;
  /// For the kernel's own tokens.
  Edits edits;
};

/// Proves which Views a short kernel uses only at its thread's own position; see Widening. Nothing
/// if there are none. The edits give the kernel its position from a parameter, and note each store,
/// so that no element is written back that the kernel did not store.
///
///   void k(View<int> y) { y[tid()] = 1; }
///   void k(kjit_lane_state& kjit_lane, View<int> y) { kjit_lane.stored |= 1, y[kjit_lane.tid()] =
///   1; }
std::optional<WidenedKernel> find_widening(const clang::FunctionDecl& function,
                                           const LoweredKernel& kernel, CallGraph& calls,
                                           const Tokens& tokens, const Edits& edits);

}  // namespace kjit
