// A plain CUDA source with a mutable variable is one binary for each target. Without one, its
// instantiations may lie in several, and each that was not declared gets one of its own.

#include <algorithm>
#include <set>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/target.hpp"
#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/programs/binary_program.hpp"
#include "compiler/client/programs/linking.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "compiler/client/programs/name_groups.hpp"
#include "compiler/client/workers/limits.hpp"
#include "support/fail.hpp"
#include "support/mutex.hpp"
#include "support/source_text.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

/// Every part has the kernels that are no templates. Only the first keeps their entries.
std::vector<Built> without_repeats(std::vector<Built> parts, const std::vector<NameGroup>& groups) {
  std::set<std::string> symbols;
  for (std::size_t i = 0; i < parts.size() && parts.size() > 1; ++i) {
    Artifact artifact = *parts[i].artifact;
    std::erase_if(artifact.entries, [&](const EntryPoint& entry) {
      return !symbols.insert(entry.symbol).second &&
             std::ranges::count(groups[i], entry.signature.name) == 0;
    });
    parts[i].artifact = std::make_shared<const Artifact>(std::move(artifact));
  }
  return parts;
}

class CudaProgram : public BinaryProgram {
 public:
  CudaProgram(Input input, JobRunner& runner)
      : BinaryProgram({.name = input.source.name,
                       .runs_on_cpu = true,
                       .fixed_targets = input.targets,
                       .checks = input.checks,
                       .flags = input.flags},
                      runner, input.source.text),
        input_(std::move(input)),
        snapshot_(input_.roots) {}

  std::shared_ptr<Program> with_runner(JobRunner& runner) const override {
    return make_cuda_program(input_, runner);
  }
  std::string emit(const std::string&) override { return input_.source.text; }

  std::vector<std::string> headers() override {
    const std::lock_guard lock(mutex_);
    return snapshot_.headers();
  }

  Snapshot snapshot() override {
    const std::lock_guard lock(mutex_);
    return snapshot_;
  }

  void adopt(const Snapshot& seen) override {
    const std::lock_guard lock(mutex_);
    snapshot_.merge(seen);
  }

  const Input* input() const override { return &input_; }

  std::vector<Built> link_inputs(const Target& target) override {
    Source source = input_.source;
    if (!input_.flags.is_relocatable()) source.flags.emplace_back("-rdc=true");
    return {compile_source(std::move(source), part_target(target))};
  }

 private:
  /// Jobs may run side by side, each on a copy of the snapshot. One that saw a file change runs
  /// again.
  std::optional<Outcome> run(const Job& job) {
    Input input = input_;
    input.source.name_expressions = job.source.name_expressions;
    for (;;) {
      Snapshot copy = snapshot();
      std::optional<Outcome> outcome = runner().run(job, copy, {name(), &input});
      const std::lock_guard lock(mutex_);
      if (snapshot_.merge(std::move(copy))) return outcome;
    }
  }

  /// Nothing if the runner declines to preprocess. The CPU gets PTX, with the lines for its
  /// reports.
  std::optional<Job> job_for(Source source, Target target) {
    if (!target.is_cuda()) {
      std::erase(source.flags, "-dlto");
      if (std::ranges::count(source.flags, "-lineinfo") + std::ranges::count(source.flags, "-G") ==
          0)
        source.flags.emplace_back("-lineinfo");
      target =
          input_.targets.empty() ? ptx_for_cpu() : as_kind(input_.targets[0], Target::Kind::ptx);
    }
    check_supported(target);
    Job job{Job::Kind::build_cuda, std::move(source), target.name()};
    if (!input_.uses_nvcc) return job;
    job.kind = Job::Kind::preprocess_nvcc;
    const std::optional<Outcome> outcome = run(job);
    if (!outcome) return std::nullopt;
    const auto preprocessed = decode<Preprocessed>(outcome->result);
    const std::lock_guard lock(mutex_);
    for (const std::string& header : preprocessed.headers) snapshot_.add(header);
    job.preprocessed = preprocessed.digest;
    job.kind = Job::Kind::build_nvcc;
    return job;
  }

  /// A source that names clusters compiles only for a newer GPU. Its other kernels can still run.
  std::optional<Outcome> run_for_cpu(const Job& job) try {
    return run(job);
  } catch (const CompileFailure& first) {
    if (!input_.targets.empty() || first.diagnostics().blames_name_expression()) throw;
    try {
      const std::optional<Job> newer = job_for(job.source, Target("compute_90"));
      return newer ? run(*newer) : std::nullopt;
    } catch (const CompileFailure&) {
      throw first;
    }
  }

  Built compile_source(Source source, const Target& target) {
    const std::optional<Job> job = job_for(std::move(source), target);
    const std::optional<Outcome> outcome = !job               ? std::nullopt
                                           : target.is_cuda() ? run(*job)
                                                              : run_for_cpu(*job);
    if (!outcome) return {};
    auto artifact = outcome->artifact();
    if (!target.is_cuda()) artifact->target = target.name();
    artifact->log = show_roots(input_.roots, std::move(artifact->log));
    return {artifact, outcome->ran};
  }

  Source source_with(NameGroup names) const {
    Source source = input_.source;
    source.name_expressions = std::move(names);
    return source;
  }

  /// Relocatable code is linked, if only with the device runtime; as PTX it stays as it is.
  Built runnable(Source source, const Target& target) {
    const bool is_cubin = target.kind() == Target::Kind::cubin;
    const bool is_linked = is_cubin
                               ? input_.flags.is_relocatable()
                               : target.is_cuda() && std::ranges::count(source.flags, "-dlto") > 0;
    Built built =
        compile_source(std::move(source), is_linked && is_cubin ? part_target(target) : target);
    return is_linked ? link_parts({{this, built}}, target, name(), runner()) : built;
  }

  Built build(const Target& target) override { return runnable(input_.source, target); }

  std::vector<Built> build_parts(const Target& target) override {
    const NameGroup& names = input_.source.name_expressions;
    if (names.empty() || input_.flags.is_relocatable()) return {whole(target)};
    const Digest key = hash_fields(std::string("name groups"), source_with({}), input_.uses_nvcc);
    std::vector<NameGroup> groups = group_names(
        names, recall_groups(runner().cache(), key),
        [&](const NameGroup& group) {
          if (group == names) return true;
          const std::optional<Job> job = job_for(source_with(group), target);
          return job && runner().has(*job, snapshot(), {name()});
        },
        worker_count());

    std::vector<Built> parts(groups.size());
    if (groups.size() > 1) {
      for_each_index(groups.size(), worker_count(), [&](std::size_t i) {
        parts[i] = compile_source(source_with(groups[i]), target);
      });
      if (std::ranges::count(parts, nullptr, &Built::artifact) > 0) return parts;
    }
    const bool ran = std::ranges::any_of(parts, &Built::ran);
    const auto needs_one_binary = [&](const Built& part) {
      return !part.artifact->state.empty() || part.artifact->reading != parts[0].artifact->reading;
    };
    if (groups.size() == 1 || std::ranges::any_of(parts, needs_one_binary)) {
      groups = {names};
      parts = {whole(target)};
    }
    if (ran || parts[0].ran) remember_groups(runner().cache(), key, name(), groups);
    return without_repeats(std::move(parts), groups);
  }

  Code missing(const std::string& kernel, const Parts& parts) override {
    if (kernel.find_first_of("<(") == std::string::npos) refuse_unknown(kernel, names_in(parts));
    Extra& extra = [&]() -> Extra& {
      const std::lock_guard lock(mutex_);
      return extras_[{kernel, parts[0]->target}];
    }();
    const std::lock_guard lock(extra.mutex);
    if (extra.code.entry == nullptr) extra.code = instantiate(kernel, parts);
    return extra.code;
  }

  Code instantiate(const std::string& kernel, const Parts& parts) {
    Source source = source_with({kernel});
    if (parts[0]->reading == Reading::nvcc && !input_.uses_nvcc) source.reading = Reading::nvcc;
    std::shared_ptr<const Artifact> extra;
    try {
      extra = runnable(std::move(source), Target(parts[0]->target)).artifact;
    } catch (const CompileFailure& error) {
      if (!error.diagnostics().blames_name_expression()) throw;
      const std::vector<std::string> known = names_in(parts);
      fail<ArgumentError>("{} has no kernel '{}'; its kernels are {}\n{}", name(), kernel,
                          known.empty() ? "all templates" : join(known), error.what());
    }
    if (extra->entries.empty() || extra->entries[0].signature.name != kernel)
      fail<ArgumentError>("{}: '{}' is a variable, and no kernel", name(), kernel);
    // It may be another spelling of one that was declared.
    if (const auto declared = find(kernel, parts, [&](const EntryPoint& entry) {
          return entry.symbol == extra->entries[0].symbol;
        }))
      return *declared;
    if (!extra->state.empty()) {
      fail<ArgumentError>(
          "{}: compiling '{}' now would give it its own copy of the variable '{}'; declare it in "
          "CompileOptions::name_expressions",
          name(), kernel, extra->state);
    }
    return {extra, extra->entries.data()};
  }

  struct Extra {
    Mutex mutex;
    Code code;
  };

  const Input input_;
  Mutex mutex_;
  Snapshot snapshot_;
  std::map<std::pair<std::string, std::string>, Extra> extras_;
};

bool holds_nul(std::string_view bytes) try {
  return bytes.find('\0') != std::string::npos &&
         normalise_source(bytes).find('\0') != std::string::npos;
} catch (const EncodingError&) {
  return false;  // The compile will name that fault.
}

}  // namespace

std::shared_ptr<Program> make_cuda_program(Input input, JobRunner& runner) {
  if (holds_nul(input.source.text)) {
    fail<ArgumentError>("{} holds a NUL byte, where NVRTC would silently stop reading",
                        input.source.name);
  }
  return std::make_shared<CudaProgram>(std::move(input), runner);
}

}  // namespace kjit
