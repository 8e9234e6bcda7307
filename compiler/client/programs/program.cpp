#include "compiler/client/programs/program.hpp"

#include <algorithm>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "compiler/artifact/target.hpp"
#include "compiler/client/jobs/supported_targets.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {

CompileReport Binaries::report() const {
  CompileReport report{.log = log, .notes = notes};
  for (const Built& built : all) {
    ++(built.ran ? report.compiled : report.cached);
    if (report.reading != Reading::nvcc) report.reading = built.artifact->reading;
    // A bundle has the same kernels again for each instruction set.
    const bool may_repeat = built.artifact->target != all.front().artifact->target;
    for (const EntryPoint& entry : built.artifact->entries) {
      if (may_repeat &&
          std::ranges::count(report.kernels, entry.signature.name, &Signature::name) > 0)
        continue;
      if (entry.variant == Variant::general) report.kernels.push_back(entry.signature);
    }
  }
  return report;
}

std::string as_log(const std::string& name, const std::vector<std::string>& warnings) {
  std::string lines;
  for (const std::string& warning : warnings)
    lines += fmt::format("{}: warning: {}\n", name, warning);
  return lines;
}

std::vector<Target> Program::named_targets() const {
  std::vector<Target> targets = traits_.fixed_targets;
  for (const Target& target : traits_.flags.offered) {
    // A list that was written for an older toolkit may name GPUs that this one has dropped.
    if (traits_.is_prebuilt ||
        std::ranges::count(describe_nvrtc().architectures, target.architecture()) > 0)
      targets.push_back(target);
  }
  return targets;
}

Target Program::target_for(int capability) const {
  const std::optional<Target> chosen = chosen_for(capability);
  return chosen ? *chosen : target_for_capability(capability);
}

std::optional<Target> Program::chosen_for(int capability) const {
  const std::vector<Target>& fixed = traits_.fixed_targets;
  std::vector<Target> held = traits_.is_prebuilt ? fixed : named_targets();
  // -arch names a major version's GPUs. Those that share no cubin with it get its PTX.
  if (!traits_.is_prebuilt && !fixed.empty() && fixed[0].architecture() / 10 == capability / 10)
    held.push_back(as_kind(fixed[0], Target::Kind::ptx));
  const std::optional<Target> best = best_held(held, capability);
  // The driver would load relocatable PTX without the device runtime.
  if (best && best->kind() == Target::Kind::ptx && is_linked())
    return link_target(target_for_capability(capability), {&*best, 1});
  if (best || (fixed.empty() && !traits_.is_prebuilt)) return best;
  const std::string device =
      fmt::format("compute capability {}.{}", capability / 10, capability % 10);
  if (fixed.empty()) {
    fail<LoadError>("{} is LTO IR or an archive, which runs once it is linked; use Module::link",
                    name());
  }
  if (traits_.is_prebuilt) refuse_device(device);
  fail<LoadError>("{} is compiled with -arch={}, which does not run on {}", name(), fixed[0].name(),
                  device);
}

std::vector<Target> Program::fallbacks(const Target& refused, int capability) const {
  if (!traits_.is_prebuilt) {
    if (refused.kind() != Target::Kind::cubin || is_linked()) return {};
    return {as_kind(refused, Target::Kind::ptx)};
  }
  std::vector<Target> held = traits_.fixed_targets;
  std::erase_if(held, [&](const Target& each) {
    return each.kind() != Target::Kind::ptx || each == refused;
  });
  std::vector<Target> ranked;
  while (const std::optional<Target> best = best_held(held, capability)) {
    ranked.push_back(*best);
    std::erase(held, *best);
  }
  return ranked;
}

std::optional<Target> Program::part_for(int capability) const {
  std::vector<Target> targets = named_targets();
  // The linker can assemble PTX for a newer GPU, so -arch=sm_80 serves there too, as with nvcc.
  if (!traits_.is_prebuilt && !traits_.fixed_targets.empty())
    targets.push_back(as_kind(traits_.fixed_targets.front(), Target::Kind::ptx));
  return best_held(targets, capability);
}

Target Program::part_target(const Target& target) const {
  const Target part = part_for(target.architecture()).value_or(target);
  return part.suffix() == 0 || target.suffix() != 0 ? part : target;
}

Target Program::target_to_save(const Target& asked) const {
  if (traits_.is_prebuilt || asked.kind() != Target::Kind::cubin || asked.suffix() != 0)
    return asked;
  const std::optional<Target> best = best_held(named_targets(), asked.architecture());
  return best && best->architecture() == asked.architecture() ? as_kind(*best, asked.kind())
                                                              : asked;
}

std::string Program::check_warnings(const Target& target) const {
  const Checks unmade =
      traits_.is_launched_by_extent ? Checks{.races = traits_.checks.races} : traits_.checks;
  if (!target.is_cuda() || !unmade.any()) return "";
  return as_log(name(),
                {fmt::format("{} is not checked for {} on a GPU; run it on the CPU for that",
                             traits_.is_launched_by_extent ? "the dialect" : "plain CUDA",
                             names_of(unmade))});
}

std::string Program::flag_warnings(const Target& target) const {
  const std::string of_checks = check_warnings(target);
  if (traits_.is_prebuilt) return as_log(name(), traits_.flags.warnings) + of_checks;
  if (is_linked() && target.kind() == Target::Kind::cubin) return link_warnings(target) + of_checks;
  return as_log(name(), traits_.flags.warnings_for(target, traits_.fixed_targets, false)) +
         of_checks;
}

std::string Program::link_warnings(const Target& target) const {
  if (traits_.is_prebuilt) return as_log(name(), traits_.flags.warnings);
  return as_log(name(), traits_.flags.warnings_for(part_target(target), traits_.fixed_targets,
                                                   target.kind() == Target::Kind::cubin));
}

const KernelTemplate* Program::template_named(std::string_view name) {
  const std::span<const KernelTemplate> all = declarations().templates;
  const auto found = std::ranges::find(all, name, &KernelTemplate::name);
  return found != all.end() ? &*found : nullptr;
}

const KernelTemplate* Program::open_template(const std::string& kernel) {
  const KernelTemplate* found = template_named(template_name(kernel));
  return found != nullptr && found->is_open_in(kernel) ? found : nullptr;
}

void Program::refuse_device(const std::string& device) const {
  fail<LoadError>("{} has no code for {}; it holds {}", name(), device,
                  join(names_of(traits_.fixed_targets)));
}

std::vector<Built> Program::link_inputs(const Target&) {
  fail<UnsupportedError>("{} cannot be linked; only plain CUDA and prebuilt code can", name());
}

std::string Program::emit(const std::string&) {
  fail<UnsupportedError>("{} has no source to emit", name());
}

std::string Program::emit_ir(const std::string&, const std::string&) {
  fail<UnsupportedError>("{} has no IR to emit; only dialect source has", name());
}

void Program::refuse_unknown(const std::string& kernel,
                             const std::vector<std::string>& known) const {
  fail<ArgumentError>(
      "{} has no kernel '{}'; {}", name(), kernel,
      known.empty() ? "it has no kernels at all" : "its kernels are " + join(known));
}

}  // namespace kjit
