// A plain CUDA source is one binary for each target, and one more for each template instantiation
// that was not declared.

#include <algorithm>
#include <set>

#include "compiler/artifact/image/image.hpp"
#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/programs/binary_program.hpp"
#include "compiler/client/programs/linking.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "support/fail.hpp"
#include "support/source_text.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

class CudaProgram : public BinaryProgram {
 public:
  CudaProgram(Input input, JobRunner& runner)
      : BinaryProgram(
            {.name = input.source.name, .fixed_targets = input.targets, .flags = input.flags}),
        input_(std::move(input)),
        runner_(&runner),
        snapshot_(input_.roots) {}

  std::shared_ptr<Program> with_runner(JobRunner& runner) const override {
    return make_cuda_program(input_, runner);
  }
  std::string emit(const std::string&) override { return input_.source.text; }

  std::vector<std::string> headers() override {
    const std::lock_guard lock(mutex_);
    if (input_.uses_nvcc) return {read_by_nvcc_.begin(), read_by_nvcc_.end()};
    return snapshot_.headers();
  }

  std::vector<Built> link_inputs(const Target& target) override {
    Source source = input_.source;
    if (!input_.flags.is_relocatable()) source.flags.emplace_back("-rdc=true");
    return {compile_source(std::move(source), part_target(target))};
  }

 private:
  Built compile_source(Source source, const Target& target) {
    check_supported(target);
    const std::lock_guard lock(mutex_);
    Job job{Job::Kind::build_cuda, std::move(source), target.name()};
    const Origin origin{name(), &input_};
    if (input_.uses_nvcc) {
      job.kind = Job::Kind::preprocess_nvcc;
      const std::optional<Outcome> outcome = runner_->run(job, snapshot_, origin);
      if (!outcome) return {};
      const auto preprocessed = decode<Preprocessed>(outcome->result);
      read_by_nvcc_.insert(preprocessed.headers.begin(), preprocessed.headers.end());
      job.preprocessed = preprocessed.digest;
      job.kind = Job::Kind::build_nvcc;
    }
    const std::optional<Outcome> outcome = runner_->run(job, snapshot_, origin);
    if (!outcome) return {};
    auto artifact = std::make_shared<Artifact>(decode<Artifact>(outcome->result));
    artifact->log = show_roots(input_.roots, std::move(artifact->log));
    return {artifact, outcome->ran};
  }

  /// Relocatable code is linked, if only with the device runtime; as PTX it stays as it is.
  Built runnable(Source source, const Target& target) {
    const bool is_cubin = target.kind() == Target::Kind::cubin;
    const bool is_linked =
        is_cubin ? input_.flags.is_relocatable() : std::ranges::count(source.flags, "-dlto") > 0;
    Built built =
        compile_source(std::move(source), is_linked && is_cubin ? part_target(target) : target);
    return is_linked ? link_parts({{this, built}}, target, name(), *runner_) : built;
  }

  Built build(const Target& target) override { return runnable(input_.source, target); }

  Code missing(const std::string& kernel, const std::shared_ptr<const Artifact>& main) override {
    if (kernel.find('<') == std::string::npos) refuse_unknown(kernel, names_in(*main));
    const std::lock_guard lock(extras_mutex_);
    const auto key = std::pair(kernel, main->target);
    if (!extras_.contains(key)) extras_.emplace(key, instantiate(kernel, main));
    return extras_[key];
  }

  Code instantiate(const std::string& kernel, const std::shared_ptr<const Artifact>& main) {
    Source source = input_.source;
    source.name_expressions = {kernel};
    std::shared_ptr<const Artifact> extra;
    try {
      extra = runnable(std::move(source), Target(main->target)).artifact;
    } catch (const CompileFailure& error) {
      if (!error.diagnostics().blames_name_expression()) throw;
      fail<ArgumentError>("{} has no kernel '{}'; its kernels are {}\n{}", name(), kernel,
                          main->entries.empty() ? "all templates" : join(names_in(*main)),
                          error.what());
    }
    // It may be another spelling of one that was declared.
    const auto declared =
        std::ranges::find(main->entries, extra->entries.at(0).symbol, &EntryPoint::symbol);
    if (declared != main->entries.end()) return {main, &*declared};
    if (!extra->variables.empty()) {
      fail<ArgumentError>(
          "{}: compiling '{}' now would give it its own copy of the variable '{}'; declare it in "
          "CompileOptions::name_expressions",
          name(), kernel, extra->variables[0].name);
    }
    return {extra, extra->entries.data()};
  }

  const Input input_;
  JobRunner* runner_;
  std::mutex mutex_;
  Snapshot snapshot_;
  std::set<std::string> read_by_nvcc_;
  std::mutex extras_mutex_;
  std::map<std::pair<std::string, std::string>, Code> extras_;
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
