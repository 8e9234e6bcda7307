#pragma once

#include "compiler/artifact/member_map.hpp"
#include "runtime/array/array_state.hpp"

// The sums that gradients need, for the floating-point numbers among `members`.
namespace kjit::detail {

/// Adds `from` to `to`, and leaves it as zeros. They may overlap, and lie on two devices.
void move_gradient(const Elements& to, const Elements& from, const MemberMap& members);

/// Adds the one element of `scalar` to each of `to`, times the conjugate of `factor` unless that is
/// null. All lie on one device.
void spread_gradient(const Elements& to, const Elements& scalar, const Elements* factor);

void zero_on_tape(const Elements& array);

/// Contiguous, in the same place.
Elements zeros_like(const Elements& model);

}  // namespace kjit::detail
