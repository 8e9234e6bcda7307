// Loads a module's code, and its PTX in place of a binary that a GPU refuses. All kernels and
// variables that share a binary end in the same one, so no variable exists twice on a device.

#include <algorithm>

#include "compiler/client/toolkit/compilers.hpp"
#include "runtime/module/module_state.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

/// A program that only launches sees no report.
void warn_of_flags(const Program& program, const Target& target) {
  std::string warnings = program.flag_warnings(target);
  replace_all(warnings, ": warning: ", ": ");
  for (const std::string_view line : split(warnings, '\n')) {
    if (!line.empty()) warn_once(std::string(line), line);
  }
}

/// Whether they come from one source. Unrelated sources may each have a variable of one name.
bool are_counterparts(const Artifact& first, const Artifact& second) {
  if (first.entries.empty() && second.entries.empty()) {
    return std::ranges::find_first_of(first.variables, second.variables, {}, &Variable::name,
                                      &Variable::name) != first.variables.end();
  }
  const auto name = [](const EntryPoint& entry) -> auto& { return entry.signature.name; };
  return std::ranges::find_first_of(first.entries, second.entries, {}, name, name) !=
         first.entries.end();
}

}  // namespace

ModuleState::Loaded ModuleState::load(DeviceState& device, FunctionRef<Code(const Target&)> find) {
  const Target usual = target_for(device);
  const Code first = find(usual);
  warn_of_flags(*program_, usual);
  // Gives nothing if the code for another target has been loaded in place of `first`.
  const auto attempt = [&](const Target& target, const Code& found) -> std::optional<Loaded> {
    const std::lock_guard lock(mutex_);
    const auto taken = taken_.find({&device, first.artifact});
    if (taken != taken_.end() && taken->second != target) return std::nullopt;
    std::shared_ptr<LoadedCode>& code = loaded_[{&device, found.artifact.get()}];
    if (!code) {
      device.idle_releases().run();  // A load waits for the device as they do.
      code = std::make_shared<LoadedCode>(device, found.artifact,
                                          device.backend().load(*found.artifact, program_->name()));
    }
    taken_.emplace(std::pair(&device, first.artifact), target);
    return Loaded{found, code.get()};
  };

  std::string refusal;
  try {
    if (std::optional<Loaded> loaded = attempt(usual, first)) return std::move(*loaded);
  } catch (const LoadError& error) {
    if (!device.is_cuda()) throw;
    refusal = error.what();
  }

  std::string others;
  for (const Target& ptx : program_->fallbacks(usual, device.capability())) {
    try {
      std::optional<Loaded> loaded = attempt(ptx, find(ptx));
      if (!loaded) continue;
      const std::string warning = fmt::format("falling back to {}, as {}", ptx.name(), refusal);
      if (!refusal.empty()) warn_once(warning, warning);
      warn_of_flags(*program_, ptx);
      return std::move(*loaded);
    } catch (const DeviceError&) {
      throw;
    } catch (const Error& error) {
      others += fmt::format("\nfalling back to {} failed too: {}", ptx.name(), error.what());
    }
  }
  if (refusal.empty())
    refusal = fmt::format("{} did not load as {}", program_->name(), usual.name());
  const std::string misfit = program_->traits().is_prebuilt ? "" : find_toolkit().misfit;
  fail<LoadError>("{}{}{}{}", refusal, others, misfit.empty() ? "" : "\n", misfit);
}

ModuleState::Loaded ModuleState::load_part(DeviceState& device,
                                           const std::shared_ptr<const Artifact>& part) {
  const Target usual = target_for(device);
  return load(device, [&](const Target& target) -> Code {
    if (target == usual) return {part};
    const std::vector<Built> all = binaries(target).all;
    for (const Built& other : all) {
      if (are_counterparts(*part, *other.artifact)) return {other.artifact};
    }
    fail<LoadError>("it has none of that binary's kernels");
  });
}

}  // namespace kjit::detail
