#pragma once

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/client/programs/program.hpp"

namespace kjit {

struct Bundling {
  Bundle bundle;
  CompileReport report;
};

/// Gathers every plain or declared kernel, for each target. Throws ArgumentError if there is none.
Bundling make_bundle(Program& program, const std::vector<Target>& targets);

}  // namespace kjit
