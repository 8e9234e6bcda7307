#pragma once

#include "compiler/worker/reading/prepared.hpp"

namespace kjit {

/// Adds to the diagnostics of a failed compile what the user can do about them. This alone goes by
/// the words of NVRTC's messages, and it changes no result.
void add_advice(const reading::Prepared& source, Diagnostics& said);

}  // namespace kjit
