// A dialect source is lowered once, and each variant of each kernel is then built alone, keyed by
// its generated text. So an edit rebuilds only the kernels that it reaches.

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/bundle/instruction_sets.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "compiler/artifact/protocol/diagnostic.hpp"
#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "compiler/client/workers/limits.hpp"
#include "compiler/generate/generate.hpp"
#include "kjit/kernel/abi.hpp"
#include "support/fail.hpp"
#include "support/source_text.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

ProgramTraits traits_of(const Input& input) {
  ProgramTraits traits = ProgramTraits::of_dialect(input.source.name);
  traits.fixed_targets = input.targets;
  traits.checks_bounds = input.check_bounds;
  traits.most_specialisations = input.max_variants;
  return traits;
}

class DialectProgram : public Program {
 public:
  DialectProgram(Input input, JobRunner& runner)
      : Program(traits_of(input)),
        input_(std::move(input)),
        runner_(&runner),
        snapshot_(input_.roots) {}

  std::shared_ptr<Program> with_runner(JobRunner& runner) const override {
    return make_dialect_program(input_, runner);
  }

  Declarations declarations() override {
    const Lowered& program = declared();
    return {program.variables, program.templates, binary_count_};
  }

  KernelInterface interface(const std::string& kernel, const std::optional<Target>&) override {
    const Signature& signature = find(kernel).kernel->signature;
    return {signature, abi::version, variants(signature)};
  }

  Binaries binaries(const Target& target, Audience audience, const OnBuilt& on_built) override {
    const bool is_for_bundle = audience == Audience::bundle;
    const Lowered& program = is_for_bundle ? declared_with_kernels() : declared();
    check_supported(target);
    std::vector<KernelVariant> wanted = all_variants(program, program.kernels);
    for (const LoweredKernel& kernel : program.kernels) {
      if (is_for_bundle && target.is_cuda() && input_.specialize &&
          has_narrow_views(kernel.signature))
        wanted.push_back(variant_of(program, kernel, Variant::large));
    }
    const auto sets = is_for_bundle && !target.is_cuda() ? portable_instruction_sets()
                                                         : std::vector<std::string>(1);
    Binaries built{std::vector<Built>(wanted.size() * sets.size()), program.log};
    for_each_index(built.all.size(), worker_count(), [&](std::size_t i) {
      const KernelVariant& kernel = wanted[i / sets.size()];
      built.all[i] = build_once(kernel, target, sets[i % sets.size()]);
      if (on_built) on_built(name() + ": " + kernel.kernel->signature.name);
    });
    return built;
  }

  Code code(const std::string& kernel, Variant variant, const Target& target,
            const Constants& constants) override {
    const Found found = find(kernel);
    KernelVariant wanted = variant_of(*found.program, *found.kernel, variant);
    wanted.constants = constants;
    const auto artifact = build_once(wanted, target).artifact;
    return {artifact, &artifact->entries.at(0)};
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

  std::string emit(const std::string& kernel) override {
    if (kernel.empty())
      return generate_cuda(all_variants(declared_with_kernels(), declared().kernels)).text;
    const Found found = find(kernel);
    return generate_cuda(all_variants(*found.program, {found.kernel, 1})).text;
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
    job.source.check_bounds = input_.check_bounds;
    job.source.name_expressions = std::move(expressions);
    const std::optional<Outcome> outcome = runner_->run(job, snapshot_, {name()});
    Lowered& program =
        lowerings_.emplace_back(outcome ? decode<Lowered>(outcome->result) : Lowered());
    program.log = show_roots(input_.roots, std::move(program.log));
    return program;
  }

  /// The plain kernels, and those that the options name.
  const Lowered& declared() {
    const std::lock_guard lock(mutex_);
    if (lowerings_.empty()) {
      for (const LoweredKernel& kernel : lower(input_.source.name_expressions).kernels)
        binary_count_ += variants(kernel.signature).size();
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

  std::vector<Variant> variants(const Signature& kernel) const {
    if (!input_.specialize || std::ranges::count(leaves_of(kernel.parameters),
                                                 Parameter::Kind::view, &Parameter::kind) == 0)
      return {Variant::general};
    return {Variant::general, Variant::contiguous};
  }

  Found find(const std::string& kernel) {
    const Lowered& first = declared();
    const KernelTemplate* family = template_named(template_name(kernel));
    const std::lock_guard lock(mutex_);
    for (const Lowered& program : lowerings_) {
      const auto found =
          std::ranges::find(program.kernels, kernel,
                            [](const LoweredKernel& each) -> auto& { return each.signature.name; });
      if (found != program.kernels.end()) return {&program, &*found};
    }
    if (family != nullptr && family->is_open_in(kernel)) refuse_bare_template(family->name);
    if (family == nullptr) {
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

  bool has_line_info() const {
    return std::ranges::any_of(input_.source.flags, [](const std::string& flag) {
      return flag == "-lineinfo" || flag == "-G";
    });
  }

  KernelVariant variant_of(const Lowered& program, const LoweredKernel& kernel,
                           Variant variant) const {
    KernelVariant wanted{&program, &kernel, variant, {}, input_.check_bounds};
    if (!has_line_info()) return wanted;
    for (const RootedPath& file : program.files)
      wanted.paths.push_back(from_rooted(input_.roots, file));
    return wanted;
  }

  std::vector<KernelVariant> all_variants(const Lowered& program,
                                          std::span<const LoweredKernel> kernels) const {
    std::vector<KernelVariant> all;
    for (const LoweredKernel& kernel : kernels) {
      for (const Variant variant : variants(kernel.signature))
        all.push_back(variant_of(program, kernel, variant));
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

  /// For the CPU, one at a time.
  Built build(std::span<const KernelVariant> kernels, const Target& target,
              const std::string& label, const std::string& instruction_set = "") {
    const Lowered& program = *kernels.front().program;
    const GeneratedSource source =
        target.is_cuda() ? generate_cuda(kernels) : generate_cpu(kernels.front());
    Job job{target.is_cuda() ? Job::Kind::build_cuda : Job::Kind::build_cpu,
            {.name = "generated", .text = source.text},
            target.name(),
            source.entries};
    if (target.is_cuda()) {
      job.source.flags = input_.source.flags;
      std::erase_if(job.source.flags,
                    [](const std::string& flag) { return flag.starts_with("-std="); });
    } else {
      if (has_line_info()) job.source.flags.emplace_back("-lineinfo");
      if (input_.strict_math) job.source.flags.emplace_back("-fmad=false");
      if (!instruction_set.empty()) job.source.flags.push_back("-mcpu=" + instruction_set);
    }
    std::unique_lock lock(mutex_);
    const Origin origin{label, &input_, snapshot_.headers(), program.log};
    lock.unlock();
    try {
      const std::optional<Outcome> outcome = runner_->run_alone(job, origin);
      if (!outcome) return {};
      auto artifact = std::make_shared<Artifact>(decode<Artifact>(outcome->result));
      if (!instruction_set.empty()) artifact->target = std::string(cpu_prefix) + instruction_set;
      return {artifact, outcome->ran};
    } catch (const CompileError& error) {
      if (has_line_info() && error.location().line > 0) throw;  // It has the right place already.
      throw in_users_terms(error, program, source, *kernels.front().kernel, target);
    }
  }

  /// Moves an error in generated code to the line that it came from, or else to the kernel.
  CompileFailure in_users_terms(const CompileError& error, const Lowered& program,
                                const GeneratedSource& source, const LoweredKernel& kernel,
                                const Target& target) {
    const auto line = static_cast<std::size_t>(error.location().line);
    LineOrigin origin =
        line >= 1 && line <= source.origins.size() ? source.origins[line - 1] : LineOrigin();
    if (origin.line == 0) origin = kernel.origin;

    const auto* failure = dynamic_cast<const CompileFailure*>(&error);
    const Diagnostic* first = failure != nullptr ? failure->diagnostics().first_error() : nullptr;
    const std::string_view message = first != nullptr ? line_of(first->message, 1) : error.what();
    SourceLocation where{from_rooted(input_.roots, program.files.at(origin.file)), origin.line,
                         origin.column};
    where.source_line = line_of(normalise_source(text_of(where.file)), origin.line);
    return CompileFailure(
        {{{Diagnostic::Severity::error,
           fmt::format("{} (building {} for {})", message, kernel.signature.name, target.name()),
           where}}});
  }

  std::string text_of(const std::string& path) {
    const std::lock_guard lock(mutex_);
    if (const auto file = snapshot_.files().find(path); file != snapshot_.files().end())
      return file->second.value_or("");
    const auto header = input_.source.headers.find(path);
    return header != input_.source.headers.end() ? header->second : input_.source.text;
  }

  const Input input_;
  JobRunner* runner_;
  std::mutex mutex_;
  Snapshot snapshot_;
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
  return std::make_shared<DialectProgram>(std::move(input), runner);
}

}  // namespace kjit
