#include "compiler/client/programs/program.hpp"

#include <algorithm>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/names/name_expression.hpp"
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
    if (built.artifact->target != all.front().artifact->target) continue;
    for (const EntryPoint& entry : built.artifact->entries) {
      if (entry.variant == Variant::general) report.kernels.push_back(entry.signature);
    }
  }
  return report;
}

Target Program::target_for(int capability) const {
  const std::vector<Target>& fixed = traits_.fixed_targets;
  if (fixed.empty() && !traits_.is_prebuilt) return target_for_capability(capability);
  if (const std::optional<Target> best = best_held(fixed, capability)) return *best;
  const std::string device =
      fmt::format("compute capability {}.{}", capability / 10, capability % 10);
  if (fixed.empty())
    fail<LoadError>("{} holds only LTO IR, which runs once it is linked; use Module::link", name());
  if (traits_.is_prebuilt) refuse_device(device);
  fail<LoadError>("{} is compiled with -arch={}, which does not run on {}", name(), fixed[0].name(),
                  device);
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
  std::vector<std::string> held;
  held.reserve(traits_.fixed_targets.size());
  for (const Target& target : traits_.fixed_targets) held.push_back(target.name());
  fail<LoadError>("{} has no code for {}; it holds {}", name(), device, join(held));
}

Built Program::linkable(const Target&) {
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
