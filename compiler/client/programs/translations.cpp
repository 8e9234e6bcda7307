#include "compiler/client/programs/translations.hpp"

#include <fmt/core.h>

#include "compiler/client/workers/limits.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

std::string refusal_in(const Artifact& translation) {
  return fmt::format("{} cannot run on the CPU: {}",
                     printable(translation.entries.at(0).signature.name), translation.log);
}

}  // namespace

Target ptx_for_cpu() { return Target(fmt::format("compute_{}", cpu_architecture)); }

Built Translations::make(const Code& in_ptx) {
  if (const std::lock_guard lock(mutex_); made_.contains(in_ptx.entry))
    return {made_[in_ptx.entry]};
  const Job job{.kind = Job::Kind::build_cpu,
                .source = source_,
                .target = "cpu",
                .entries = {*in_ptx.entry},
                .inputs = {{source_.name, in_ptx.artifact->binary}}};
  const std::optional<Outcome> outcome =
      runner_->run_alone(job, {source_.name + ": " + in_ptx.entry->signature.name});
  if (!outcome) return {};
  const auto artifact = outcome->artifact();
  artifact->compile_seconds += in_ptx.artifact->compile_seconds;
  const std::lock_guard lock(mutex_);
  return {made_.emplace(in_ptx.entry, artifact).first->second, outcome->ran};
}

Code Translations::of(const Code& in_ptx) {
  const std::shared_ptr<const Artifact> artifact = make(in_ptx).artifact;
  if (artifact->binary.empty()) throw UnsupportedError(refusal_in(*artifact));
  return {artifact, artifact->entries.data()};
}

void Translations::make_all(Binaries& binaries) {
  std::vector<std::pair<Built*, Code>> kernels;
  for (Built& part : binaries.all) {
    if (!part.artifact) return;
    for (const EntryPoint& entry : part.artifact->entries)
      kernels.push_back({&part, {part.artifact, &entry}});
  }
  std::vector<Built> built(kernels.size());
  for_each_index(kernels.size(), worker_count(),
                 [&](std::size_t i) { built[i] = make(kernels[i].second); });
  for (std::size_t i = 0; i < built.size(); ++i) {
    kernels[i].first->ran |= built[i].ran;
    if (built[i].artifact && built[i].artifact->binary.empty())
      binaries.log += as_log(source_.name, {refusal_in(*built[i].artifact)});
  }
}

}  // namespace kjit
