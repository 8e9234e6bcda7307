#pragma once

#include <optional>
#include <vector>

#include "compiler/worker/reading/declarations.hpp"
#include "compiler/worker/reading/vocabulary.hpp"

namespace kjit::reading {

/// The first token in each part of a declaration that only host code can hold: a name that a device
/// lacks, a `throw` or a launch.
struct HostNeeds {
  /// Outside a function's body. A class has those of its data members too.
  std::optional<std::size_t> head;
  std::optional<std::size_t> body;
};

/// For each declaration. A name counts as lacking once all its declarations have such needs.
std::vector<HostNeeds> find_host_needs(const Tokens& tokens, const Declarations& declarations,
                                       const Vocabulary& vocabulary);

/// Whether the token at `at` starts a call such as `cudaMalloc(`.
bool calls_runtime(const Tokens& tokens, std::size_t at);

/// Calls `visit` with each position in the declaration, but for a class's members.
void for_each_own_token(const Tokens& tokens, const Declaration& declaration, auto visit) {
  for (std::size_t at = declaration.begin; at < declaration.end; ++at) {
    if (declaration.is_class && at == declaration.body) at = tokens[at].last;
    visit(at);
  }
}

}  // namespace kjit::reading
