#include "compiler/client/programs/linking.hpp"

#include "support/fail.hpp"

namespace kjit {

Built link_artifacts(const std::vector<std::pair<std::string, Built>>& parts, const Target& target,
                     const std::string& name, JobRunner& runner) {
  if (target.kind() != Target::Kind::cubin)
    fail<UnsupportedError>("{}: linking makes a cubin, and so needs a target such as sm_90, not {}",
                           name, target.name());
  Job job{.kind = Job::Kind::link, .target = target.name()};
  job.source.name = name;
  std::string log;
  bool ran = false;
  for (const auto& [part_name, part] : parts) {
    if (!part.artifact) return {};
    job.inputs.push_back({part_name, part.artifact->binary});
    job.entries.insert(job.entries.end(), part.artifact->entries.begin(),
                       part.artifact->entries.end());
    log += part.artifact->log;
    ran |= part.ran;
  }
  const std::optional<Outcome> outcome = runner.run_alone(job, {name + " [linked]"});
  if (!outcome) return {};
  auto artifact = std::make_shared<Artifact>(decode<Artifact>(outcome->result));
  artifact->log = log;
  return {artifact, ran || outcome->ran};
}

}  // namespace kjit
