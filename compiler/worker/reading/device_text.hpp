#pragma once

#include <string>

#include "compiler/worker/reading/host_code.hpp"

namespace kjit::reading {

/// The positions of the tokens that the cut leaves, in order.
std::vector<std::size_t> tokens_left(const Tokens& tokens, const Declarations& declarations,
                                     const Cut& cut);

/// Those tokens as a source for NVRTC, each at its own file, line and column, and among them the
/// directives. It is meant for `-default-device`.
std::string device_text(const Tokens& tokens, const Declarations& declarations, const Cut& cut,
                        const std::vector<std::size_t>& left);

}  // namespace kjit::reading
