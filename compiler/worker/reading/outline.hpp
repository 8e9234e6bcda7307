#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/worker/reading/declarations.hpp"
#include "compiler/worker/reading/stand_ins.hpp"

namespace kjit::reading {

/// What a compiler must be asked about by name, and what its answers do not tell.
struct Outline {
  /// Qualified. An overloaded name, which names no one kernel, is left out.
  std::vector<std::string> kernels;
  std::vector<std::string> variables;
  /// By unqualified name, for the variables that last from one launch to the next: whether all of
  /// that name are constant.
  std::map<std::string, bool, std::less<>> is_constant;
};

/// Of `declarations`, which may be only some of the source's.
Outline outline_of(const Tokens& tokens, const std::vector<Declaration>& declarations);

OwnNames own_names_in(const Tokens& tokens, const std::vector<Declaration>& declarations);

}  // namespace kjit::reading
