#pragma once

#include <string>

#include "compiler/worker/reading/edits.hpp"

namespace kjit::reading {

/// The edited source as a text for NVRTC, with each token at its own file, line and column. It is
/// meant for `-default-device`.
std::string device_text(const Tokens& tokens, const std::vector<Edit>& edits);

}  // namespace kjit::reading
