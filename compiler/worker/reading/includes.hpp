#pragma once

// Which system headers the tokens at some positions need.

#include <string>
#include <vector>

#include "compiler/worker/reading/declarations.hpp"

namespace kjit::reading {

/// `#include` lines for the standard names that they use, and that the source does not declare.
std::string includes_for(const Tokens& tokens, const Declarations& declarations,
                         const std::vector<std::size_t>& positions);

/// `#include` lines for the toolkit's number types that the source uses, and expects from a header
/// that was not found.
std::string includes_for_missing_headers(const Tokens& tokens);

/// Removes the includes of Thrust, CUB and the standard library that they have no use for. Many of
/// those take a second, and some compile only for the host.
void drop_idle_includes(Tokens& tokens, const Declarations& declarations,
                        const std::vector<std::size_t>& positions);

}  // namespace kjit::reading
