#pragma once

#include <set>

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/client/programs/program.hpp"

namespace kjit {

struct Bundling {
  Bundle bundle;
  CompileReport report;
};

/// Gathers every plain or declared kernel, for each target. Throws ArgumentError if there is none.
Bundling make_bundle(Program& program, const std::vector<Target>& targets);

/// The same, with the winners of tuning for those kinds of device: these, the program's own if it
/// is a bundle, and all that the cache has for it.
Bundling make_tuned_bundle(const std::shared_ptr<Program>& program,
                           const std::vector<Target>& targets, std::set<Winner> winners);

}  // namespace kjit
