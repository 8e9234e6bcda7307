#pragma once

#include "runtime/tuning/contender.hpp"

namespace kjit::detail {

/// Throws ArgumentError for a name of the space that is surely a mistake: neither the expression
/// nor the launch's shape uses it, no source mentions it, and `built` is the same code without it.
void check_names_are_used(const ContenderMaker& maker, const Contender& built,
                          const TunedLaunch& launch, DeviceState& device);

}  // namespace kjit::detail
