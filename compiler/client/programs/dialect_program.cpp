// A dialect source is lowered once, and each variant of each kernel is then built alone, keyed by
// its IR. So an edit rebuilds only the kernels that it reaches.

#include <algorithm>
#include <deque>
#include <map>

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/bundle/instruction_sets.hpp"
#include "compiler/artifact/names/adjoint_name.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "compiler/artifact/protocol/diagnostic.hpp"
#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "compiler/client/programs/translations.hpp"
#include "compiler/client/workers/limits.hpp"
#include "kjit/kernel/abi.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/mutex.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

ProgramTraits traits_of(const Input& input) {
  ProgramTraits traits = ProgramTraits::of_dialect(input.source.name);
  traits.fixed_targets = input.targets;
  traits.flags = input.flags;
  traits.checks = input.checks;
  traits.most_specialisations = input.max_variants;
  return traits;
}

/// One build of one kernel.
struct KernelVariant {
  const Lowered* program;
  const LoweredKernel* kernel;
  Variant variant;
  Constants constants{};
};

class DialectProgram : public Program {
 public:
  DialectProgram(Input input, JobRunner& runner)
      : Program(traits_of(input)),
        input_(std::move(input)),
        runner_(&runner),
        snapshot_(input_.roots),
        translations_({.name = name(), .checks = {.races = input_.checks.races}}, runner) {}

  std::shared_ptr<Program> with_runner(JobRunner& runner) const override {
    return make_dialect_program(input_, runner);
  }

  Declarations declarations() override {
    const Lowered& program = declared();
    return {program.variables, program.templates, binary_count_};
  }

  KernelInterface interface(const std::string& kernel, const std::optional<Target>&) override {
    const LoweredKernel& found = *find(kernel).kernel;
    return {found.signature,
            abi::version,
            variants(found),
            found.traits.reductions,
            found.traits.uses_variables,
            found.traits.members,
            found.traits.usage};
  }

  Binaries binaries(const Target& target, Audience audience, const OnBuilt& on_built) override {
    const bool is_for_bundle = audience == Audience::bundle;
    const Lowered& program = is_for_bundle ? declared_with_kernels() : declared();
    check_supported(target);
    std::vector<KernelVariant> wanted = all_variants(program, program.kernels);
    for (const LoweredKernel& kernel : program.kernels) {
      if (is_for_bundle && target.is_cuda() && input_.specialize &&
          has_narrow_views(kernel.signature))
        wanted.push_back({&program, &kernel, Variant::large});
    }
    const auto sets = is_for_bundle && !target.is_cuda() ? portable_instruction_sets()
                                                         : std::vector<std::string>(1);
    Binaries built{std::vector<Built>(wanted.size() * sets.size()), program.log};
    if (is_for_bundle && !target.is_cuda() && needs_scheduler())
      built.log +=
          as_log(name(), {"a bundle's kernels have no race check, and are always optimised"});
    for_each_index(built.all.size(), worker_count(), [&](std::size_t i) {
      const KernelVariant& kernel = wanted[i / sets.size()];
      built.all[i] = build_once(kernel, target, sets[i % sets.size()]);
      if (on_built) on_built(name() + ": " + kernel.kernel->signature.name);
    });
    for (const Built& each : built.all) {
      const std::string note(each.artifact ? line_of(each.artifact->log, 1) : "");
      if (!note.empty() && (built.notes.empty() || built.notes.back() != note))
        built.notes.push_back(note);
    }
    return built;
  }

  Code code(const std::string& kernel, Variant variant, const Target& target,
            const Constants& constants) override {
    const Found found = find(kernel);
    const bool is_gpu_code = !target.is_cuda() && input_.runs_gpu_code_on_cpu;
    const auto artifact = build_once({found.program, found.kernel, variant, constants},
                                     is_gpu_code ? ptx_for_cpu() : target)
                              .artifact;
    return {artifact, &artifact->entries.at(0)};
  }

  Code translated(const Code& code) override {
    return input_.runs_gpu_code_on_cpu ? translations_.of(code) : code;
  }

  Built whole(const Target& target) override {
    const Lowered& program = declared_with_kernels();
    check_supported(target);
    const Built built = build(all_variants(program, program.kernels), target, name());
    auto artifact = std::make_shared<Artifact>(*built.artifact);
    artifact->log = program.log;
    return {artifact, built.ran};
  }

  /// Deduction says `k<long>` where the user may have declared `k<std::int64_t>`. Only the front
  /// end can tell whether they are one function.
  std::map<std::string, std::string> aliases() override {
    std::map<std::string, std::string> found;
    for (const LoweredKernel& kernel : declared().kernels) {
      const std::string& held = kernel.signature.name;
      const KernelTemplate* family = template_named(template_name(held));
      if (family == nullptr) continue;
      for (const std::string& alias : deduced_spellings(*family, kernel.signature)) {
        if (alias != held && are_one_function(held, alias)) found.emplace(alias, held);
      }
    }
    return found;
  }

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

  std::string emit(const std::string& kernel) override { return emit_after("", kernel); }

  std::string emit_ir(const std::string& pass, const std::string& kernel) override {
    if (pass.empty()) fail<ArgumentError>("{}: name the pass whose IR to emit", name());
    return emit_after(pass, kernel);
  }

 private:
  struct Found {
    const Lowered* program;
    const LoweredKernel* kernel;
  };

  /// Needs `mutex_`.
  const Lowered& lower(std::vector<std::string> expressions) {
    Job job{.kind = Job::Kind::lower, .source = input_.source};
    job.source.flags.clear();
    job.source.checks = input_.checks;
    job.source.is_for_debugger = input_.is_for_debugger;
    job.source.keeps_lines = has_line_info();
    job.source.name_expressions = std::move(expressions);
    const std::optional<Outcome> outcome = runner_->run(job, snapshot_, {name()});
    Lowered& program =
        lowerings_.emplace_back(outcome ? decode<Lowered>(outcome->result) : Lowered());
    if (outcome) program.seconds = outcome->seconds;
    program.log = show_roots(input_.roots, std::move(program.log));
    for (LoweredKernel& kernel : program.kernels) {
      std::erase_if(kernel.traits.reductions, [&](const Reduction& each) {
        return !input_.specialize || input_.widen == Widen::never ||
               (needs_scheduler() && !input_.runs_gpu_code_on_cpu) ||
               (each.rounds && input_.strict_math);
      });
    }
    return program;
  }

  /// The plain kernels, and those that the options name.
  const Lowered& declared() {
    const std::lock_guard lock(mutex_);
    if (lowerings_.empty()) {
      for (const LoweredKernel& kernel : lower(input_.source.name_expressions).kernels)
        binary_count_ += variants(kernel).size();
    }
    return lowerings_.front();
  }

  const Lowered& declared_with_kernels() {
    const Lowered& program = declared();
    if (program.kernels.empty() && !program.templates.empty())
      refuse_bare_template(program.templates.front().name);
    if (program.kernels.empty())
      fail<ArgumentError>("{} has no function marked [[kjit::kernel]]", name());
    return program;
  }

  [[noreturn]] void refuse_bare_template(const std::string& kernel) const {
    fail<ArgumentError>(
        "{}: the kernel '{}' is a template; name an instantiation, such as {}<float>", name(),
        kernel, kernel);
  }

  std::vector<Variant> variants(const LoweredKernel& kernel) const {
    if (!input_.specialize || std::ranges::count(leaves_of(kernel.signature.parameters),
                                                 Parameter::Kind::view, &Parameter::kind) == 0)
      return {Variant::general};
    if (kernel.traits.reductions.empty()) return {Variant::general, Variant::contiguous};
    return {Variant::general, Variant::contiguous, Variant::reducing};
  }

  Found find(const std::string& kernel) {
    const Lowered& first = declared();
    const KernelTemplate* family = template_named(template_name(kernel));
    const std::optional<AdjointName> adjoint = AdjointName::of(kernel);
    if (adjoint) find(adjoint->kernel);
    const std::lock_guard lock(mutex_);
    for (const Lowered& program : lowerings_) {
      const auto found =
          std::ranges::find(program.kernels, kernel,
                            [](const LoweredKernel& each) -> auto& { return each.signature.name; });
      if (found != program.kernels.end()) return {&program, &*found};
    }
    if (family != nullptr && family->is_open_in(kernel)) refuse_bare_template(family->name);
    if (family == nullptr && !adjoint) {
      std::vector<std::string> known;
      known.reserve(first.kernels.size() + first.templates.size());
      for (const LoweredKernel& each : first.kernels) known.push_back(each.signature.name);
      for (const KernelTemplate& each : first.templates) known.push_back(each.name + "<...>");
      refuse_unknown(kernel, known);
    }
    const Lowered& program = lower({kernel});
    return {&program, &program.kernels.back()};
  }

  bool are_one_function(const std::string& first, const std::string& second) try {
    const std::lock_guard lock(mutex_);
    const std::vector<LoweredKernel>& kernels = lower({first, second}).kernels;
    return kernels.back().same_as == kernels.at(kernels.size() - 2).same_as;
  } catch (const CompileFailure& error) {
    if (error.diagnostics().first_error() == nullptr)
      throw;  // The compiler is at fault, not the second name.
    return false;
  }

  bool needs_scheduler() const { return input_.checks.races || input_.is_for_debugger; }

  bool has_line_info() const {
    return std::ranges::any_of(input_.source.flags, [](const std::string& flag) {
      return flag == "-lineinfo" || flag == "-G";
    });
  }

  std::vector<KernelVariant> all_variants(const Lowered& program,
                                          std::span<const LoweredKernel> kernels) const {
    std::vector<KernelVariant> all;
    for (const LoweredKernel& kernel : kernels) {
      for (const Variant variant : variants(kernel)) all.push_back({&program, &kernel, variant});
    }
    return all;
  }

  /// CPU code is for this very processor, unless an instruction set is given.
  Built build_once(const KernelVariant& wanted, const Target& target,
                   const std::string& instruction_set = "") {
    const auto key = std::tuple(wanted.kernel, wanted.variant, wanted.constants,
                                target.name() + instruction_set);
    if (const std::lock_guard lock(mutex_); artifacts_.contains(key)) return {artifacts_[key]};
    const std::string label =
        fmt::format("{}: {} [{}{}{}]", name(), wanted.kernel->signature.name,
                    name_of(wanted.variant), wanted.constants.empty() ? "" : ", specialised",
                    instruction_set.empty() ? "" : ", " + instruction_set);
    const Built built = build({&wanted, 1}, target, label, instruction_set);
    const std::lock_guard lock(mutex_);
    return {artifacts_.emplace(key, built.artifact).first->second, built.ran};
  }

  CompileFailure failure_of(Diagnostic error) const {
    error.where.file = show_roots(input_.roots, std::move(error.where.file));
    return CompileFailure({{std::move(error)}});
  }

  Job job_for(Job::Kind kind, std::span<const KernelVariant> kernels,
              bool is_for_bundle = false) const {
    const bool is_for_gpu = kind != Job::Kind::build_cpu;
    const bool is_scheduled = !is_for_gpu && !is_for_bundle && needs_scheduler();
    const bool may_widen =
        input_.widen == Widen::everywhere || (input_.widen == Widen::gpus && is_for_gpu);
    Job job{.kind = kind, .source = {.name = "generated"}};
    for (const KernelVariant& each : kernels) {
      const LoweredKernel& kernel = *each.kernel;
      if (is_for_gpu && kernel.gpu_refusal) throw failure_of(*kernel.gpu_refusal);
      job.kernels.push_back(
          {kernel.signature, kernel.traits, kernel.ir, each.variant, each.constants,
           input_.strict_math, may_widen && each.variant != Variant::general && !is_scheduled,
           is_scheduled && input_.checks.races, is_scheduled && input_.is_for_debugger});
    }
    return job;
  }

  std::string emit_after(const std::string& pass, const std::string& kernel) {
    const Found found = kernel.empty() ? Found{&declared_with_kernels(), nullptr} : find(kernel);
    const auto kernels =
        kernel.empty() ? std::span(found.program->kernels) : std::span(found.kernel, 1);
    Job job = job_for(Job::Kind::emit, all_variants(*found.program, kernels));
    job.last_pass = pass;
    return runner_->run_alone(job, {name()}).value().result;
  }

  /// For the CPU, one at a time.
  Built build(std::span<const KernelVariant> kernels, const Target& target,
              const std::string& label, const std::string& instruction_set = "") {
    Job job = job_for(target.is_cuda() ? Job::Kind::build_cuda : Job::Kind::build_cpu, kernels,
                      !instruction_set.empty());
    job.target = target.name();
    if (target.is_cuda()) {
      job.source.flags = input_.source.flags;
    } else if (!instruction_set.empty()) {
      job.source.flags.push_back("-mcpu=" + instruction_set);
    }
    std::unique_lock lock(mutex_);
    const Origin origin{label, &input_, snapshot_.headers(), kernels.front().program->log};
    lock.unlock();
    try {
      const std::optional<Outcome> outcome = runner_->run_alone(job, origin);
      if (!outcome) return {};
      auto artifact = outcome->artifact();
      artifact->compile_seconds += kernels.front().program->seconds;
      if (!instruction_set.empty()) artifact->target = std::string(cpu_prefix) + instruction_set;
      if (outcome->ran && !artifact->log.empty())
        log(LogLevel::info, "{}: {}", printable(name()), printable(line_of(artifact->log, 1)));
      return {artifact, outcome->ran};
    } catch (const CompileError& error) {
      // The user never sees the generated code, so the error moves to the kernel.
      const LoweredKernel& kernel = *kernels.front().kernel;
      const auto* failure = dynamic_cast<const CompileFailure*>(&error);
      const Diagnostic* first = failure != nullptr ? failure->diagnostics().first_error() : nullptr;
      throw failure_of({Diagnostic::Severity::error,
                        fmt::format("{} (building {} for {})",
                                    first != nullptr ? line_of(first->message, 1) : error.what(),
                                    kernel.signature.name, target.name()),
                        kernel.origin});
    }
  }

  const Input input_;
  JobRunner* runner_;
  Mutex mutex_;
  Snapshot snapshot_;
  Translations translations_;
  std::deque<Lowered> lowerings_;
  std::size_t binary_count_ = 0;
  std::map<std::tuple<const LoweredKernel*, Variant, Constants, std::string>,
           std::shared_ptr<const Artifact>>
      artifacts_;
};

}  // namespace

std::shared_ptr<Program> make_dialect_program(Input input, JobRunner& runner) {
  if (input.uses_nvcc)
    fail<ArgumentError>("{}: nvcc is for plain CUDA; the dialect has no host code",
                        input.source.name);
  return std::make_shared<DialectProgram>(suit_to_dialect(std::move(input)), runner);
}

}  // namespace kjit
