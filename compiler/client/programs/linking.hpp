#pragma once

#include "compiler/client/programs/program.hpp"

namespace kjit {

/// Relocatable code, on its way to the linker.
struct LinkPart {
  /// Whose code it is, for its name and its flags.
  const Program* program;
  Built built;
};

/// Links them into a cubin; or, if they are all LTO IR, into PTX for such a target.
Built link_parts(const std::vector<LinkPart>& parts, const Target& target, const std::string& name,
                 JobRunner& runner);

}  // namespace kjit
