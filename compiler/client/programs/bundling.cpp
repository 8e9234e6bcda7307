#include "compiler/client/programs/bundling.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kjit {

Bundling make_bundle(Program& program, const std::vector<Target>& targets) {
  Bundle bundle{program.traits().is_launched_by_extent, program.traits().checks.bounds};
  CompileReport total;
  for (auto target = targets.begin(); target != targets.end(); ++target) {
    if (std::find(targets.begin(), target, *target) != target) continue;
    const Binaries binaries = program.binaries(*target, Audience::bundle, {});
    for (const Built& built : binaries.all)
      bundle.artifacts.emplace_back(*built.artifact).log.clear();
    CompileReport report = binaries.report();
    if (total.log.find(report.log) == std::string::npos) total.log += report.log;
    total.kernels = std::move(report.kernels);
    total.reading = report.reading;
    total.compiled += report.compiled;
    total.cached += report.cached;
  }
  if (total.kernels.empty()) {
    fail<ArgumentError>(
        "{} has no kernel to save; name a template's instantiations, such as k<float>",
        program.name());
  }
  const Declarations declared = program.declarations();
  bundle.variables.assign(declared.variables.begin(), declared.variables.end());
  bundle.templates.assign(declared.templates.begin(), declared.templates.end());
  bundle.aliases = program.aliases();
  return {std::move(bundle), std::move(total)};
}

}  // namespace kjit
