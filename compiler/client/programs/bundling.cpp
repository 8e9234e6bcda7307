#include "compiler/client/programs/bundling.hpp"

#include <algorithm>

#include "compiler/client/programs/derived.hpp"
#include "compiler/client/programs/tuning_store.hpp"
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

Bundling make_tuned_bundle(const std::shared_ptr<Program>& program,
                           const std::vector<Target>& targets, std::set<Winner> winners) {
  if (const Bundle* held = program->bundle_held())
    winners.insert(held->winners.begin(), held->winners.end());
  winners.merge(stored_winners(*program));
  const auto for_cpu =
      program->traits().is_launched_by_extent ? Target::Kind::cpu : Target::Kind::ptx;
  std::erase_if(winners, [&](const Winner& winner) {
    return std::ranges::none_of(targets, [&](const Target& target) {
      return winner.is_gpu ? target.is_cuda() : target.kind() == for_cpu;
    });
  });
  if (winners.empty()) return make_bundle(*program, targets);

  const Input* input = program->input();
  std::map<Macros, std::vector<std::string>> kernels = {
      {{}, input != nullptr ? input->source.name_expressions : std::vector<std::string>()}};
  for (const Winner& winner : winners) {
    std::vector<std::string>& names = kernels[winner.macros];
    if (winner.instance.ends_with('>') && std::ranges::count(names, winner.instance) == 0)
      names.push_back(winner.instance);
  }
  const auto build = [&](const Macros& macros) {
    const std::shared_ptr<Program> built = with_macros(*program, macros, kernels.at(macros));
    Bundling made = make_bundle(*built, targets);
    program->adopt(built->snapshot());
    return made;
  };
  // The source may need its macros, or have no kernel but templates that are tuned with some.
  const bool needs_plain = std::ranges::count(winners, Macros(), &Winner::macros) > 0 ||
                           !kernels.begin()->second.empty();
  std::optional<Bundling> whole;
  try {
    whole = build({});
  } catch (const CompileError&) {
    if (needs_plain) throw;
  } catch (const ArgumentError&) {
    if (needs_plain) throw;
  }
  for (const auto& [macros, names] : kernels) {
    if (macros.empty()) continue;
    const Bundling part = build(macros);
    if (whole) {
      whole->report.compiled += part.report.compiled;
      whole->report.cached += part.report.cached;
    } else {
      whole = part;
    }
    whole->bundle.with_macros.emplace(macros_text(macros), write_bundle(part.bundle));
  }
  whole.value().bundle.winners.assign(winners.begin(), winners.end());
  return std::move(*whole);
}

}  // namespace kjit
