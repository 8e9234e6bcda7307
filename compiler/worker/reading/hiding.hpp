#pragma once

#include <vector>

#include "compiler/worker/reading/declarations.hpp"

namespace kjit::reading {

/// For each token, whether it is a name that surely means a parameter, a local or a data member,
/// and so nothing of that name in a namespace. Where that is not sure, the answer is no.
std::vector<bool> find_hidden_names(const Tokens& tokens, const Declarations& declarations);

}  // namespace kjit::reading
