#include "compiler/client/programs/linking.hpp"

#include <algorithm>

#include "compiler/artifact/image/image.hpp"
#include "compiler/client/options/link_options.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

/// The linker knows only the symbols of variables.
void describe_variables(const Artifact& part, Artifact& linked) {
  if (linked.state.empty()) linked.state = part.state;
  for (const Variable& variable : part.variables) {
    const auto same = std::ranges::find(linked.variables, variable.symbol, &Variable::symbol);
    if (same != linked.variables.end() && !variable.elements.type.empty()) *same = variable;
  }
}

}  // namespace

Built link_parts(const std::vector<LinkPart>& parts, const Target& target, const std::string& name,
                 JobRunner& runner) {
  Job job{.kind = Job::Kind::link, .target = target.name()};
  job.source.name = name;
  std::vector<UnfinishedPart> unfinished;
  std::string log;
  bool ran = false;
  Reading reading = Reading::automatic;
  for (const auto& [program, built] : parts) {
    if (!built.artifact) return {};
    const Artifact& part = *built.artifact;
    const ImageFormat format = format_of(part.binary);
    const bool is_lto = holds_lto(part.binary);
    if (target.kind() != Target::Kind::cubin && (!is_lto || format == ImageFormat::archive)) {
      fail<UnsupportedError>(
          "{}: linking makes a cubin, and so needs a target such as sm_90, not {}, unless every "
          "part has -dlto",
          name, target.name());
    }
    if (is_lto || format == ImageFormat::ptx)
      unfinished.push_back({program->traits().flags.compiled_with, is_lto});
    job.inputs.push_back({program->name(), part.binary});
    job.entries.insert(job.entries.end(), part.entries.begin(), part.entries.end());
    log += part.log;
    ran |= built.ran;
    if (reading != Reading::nvcc && part.reading != Reading::automatic) reading = part.reading;
  }
  LinkOptions link = link_options(unfinished);
  job.source.flags = std::move(link.options);
  const std::optional<Outcome> outcome = runner.run_alone(job, {name + " [linked]"});
  if (!outcome) return {};
  auto artifact = outcome->artifact();
  artifact->log.insert(0, log + as_log(name, link.warnings));
  artifact->reading = reading;
  for (const LinkPart& part : parts) {
    describe_variables(*part.built.artifact, *artifact);
    artifact->compile_seconds += part.built.artifact->compile_seconds;
  }
  return {artifact, ran || outcome->ran};
}

}  // namespace kjit
