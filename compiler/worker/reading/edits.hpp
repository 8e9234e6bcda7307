#pragma once

#include <string>
#include <vector>

#include "compiler/worker/reading/host_code.hpp"

namespace kjit::reading {

/// The tokens from `begin` to `end` give way to `text`.
struct Edit {
  std::size_t begin;
  std::size_t end;
  std::string text{};
};

/// What carries out the cut. They are in order, and do not overlap.
std::vector<Edit> edits_for(const Tokens& tokens, const Declarations& declarations, const Cut& cut);

/// The positions of the tokens that they leave, with those of the name expressions.
std::vector<std::size_t> tokens_left(const Tokens& tokens, const std::vector<Edit>& edits);

}  // namespace kjit::reading
