#pragma once

#include <span>

#include "compiler/artifact/convention/simt.hpp"
#include "runtime/backend/cpu/simt/members.hpp"

namespace kjit::detail {

/// Does what these lanes of a warp have all asked for, and leaves the results in their requests.
void carry_out(std::span<simt::Thread> warp, unsigned lanes);

/// The part of that for `mma`. Lanes that are missing hold zeros.
void multiply_fragments(std::span<simt::Thread> warp, unsigned lanes);

}  // namespace kjit::detail
