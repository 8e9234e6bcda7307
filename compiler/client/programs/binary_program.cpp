#include "compiler/client/programs/binary_program.hpp"

#include <algorithm>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {

Built BinaryProgram::whole(const Target& target) {
  const std::lock_guard lock(mutex_);
  if (const auto found = artifacts_.find(target.name()); found != artifacts_.end())
    return {found->second};
  Built built = build(target);
  if (built.artifact) artifacts_[target.name()] = built.artifact;
  return built;
}

std::vector<Built> BinaryProgram::parts(const Target& target) {
  const std::lock_guard lock(parts_mutex_);
  std::vector<Built> built;
  if (const auto found = parts_.find(target.name()); found != parts_.end()) {
    for (const auto& artifact : found->second) built.push_back({artifact});
    return built;
  }
  built = build_parts(target);
  if (std::ranges::count(built, nullptr, &Built::artifact) == 0)
    std::ranges::transform(built, std::back_inserter(parts_[target.name()]), &Built::artifact);
  return built;
}

Binaries BinaryProgram::binaries(const Target& target, Audience audience, const OnBuilt& on_built) {
  if (audience == Audience::bundle && !target.is_cuda()) {
    fail<UnsupportedError>(
        "{} is plain CUDA, and a bundle of it needs no compiler only on a GPU; save it for "
        "compute_{}, "
        "which the CPU runs too",
        name(), cpu_architecture);
  }
  Binaries all{parts(target)};
  for (const Built& part : all.all) {
    if (part.artifact && all.log.find(part.artifact->log) == std::string::npos)
      all.log += part.artifact->log;
  }
  if (!target.is_cuda() && audience == Audience::this_process) translations_.make_all(all);
  if (on_built) on_built(name());
  return all;
}

Target BinaryProgram::held_for_cpu() const {
  std::vector<Target> held = traits().fixed_targets;
  std::erase_if(held, [](const Target& each) { return each.kind() != Target::Kind::ptx; });
  if (held.empty()) {
    fail<UnsupportedError>(
        "{} holds no PTX, so it runs only on a GPU; compile it for compute_{} too", name(),
        cpu_architecture);
  }
  return best_held(held, cpu_architecture)
      .value_or(std::ranges::min(held, {}, &Target::architecture));
}

std::optional<Target> BinaryProgram::built_target() {
  if (const std::lock_guard lock(parts_mutex_); !parts_.empty())
    return Target(parts_.begin()->first);
  const std::lock_guard lock(mutex_);
  return artifacts_.empty() ? std::nullopt : std::optional(Target(artifacts_.begin()->first));
}

Target BinaryProgram::any_target() {
  if (!traits().fixed_targets.empty()) return traits().fixed_targets.back();
  const std::optional<Target> built = built_target();
  return built ? *built : target_for(90);
}

KernelInterface BinaryProgram::interface(const std::string& kernel,
                                         const std::optional<Target>& target) {
  const Code found = code(kernel, Variant::general, target ? *target : any_target(), {});
  return {found.entry->signature, found.entry->abi};
}

/// With no GPU in sight, a guess at the target could fail a source that is right for its own.
void BinaryProgram::check_kernel(const std::string& kernel, const std::optional<Target>& target) {
  if (target || traits().is_prebuilt || built_target()) interface(kernel, target);
}

Code BinaryProgram::code(const std::string& kernel, Variant, const Target& target,
                         const Constants&) {
  const Parts all = artifacts_for(target);
  const std::optional<Code> found = find_named(kernel, all);
  return found ? *found : missing(kernel, all);
}

BinaryProgram::Parts BinaryProgram::artifacts_for(const Target& target) {
  Parts all;
  for (Built& part : parts(target)) all.push_back(std::move(part.artifact));
  return all;
}

std::optional<Code> BinaryProgram::find_named(const std::string& kernel, const Parts& parts) const {
  const std::optional<Code> found =
      find(kernel, parts, [&](const EntryPoint& entry) { return entry.symbol == kernel; });
  return found ? found : find(kernel, parts, [&](const EntryPoint& entry) {
    return entry.signature.name == kernel;
  });
}

std::optional<Code> BinaryProgram::find(
    const std::string& kernel, const Parts& parts,
    const std::function<bool(const EntryPoint&)>& matches) const {
  std::map<std::string, Code> by_symbol;
  for (const auto& artifact : parts) {
    for (const EntryPoint& entry : artifact->entries) {
      if (matches(entry)) by_symbol.emplace(entry.symbol, Code{artifact, &entry});
    }
  }
  if (by_symbol.empty()) return std::nullopt;
  if (by_symbol.size() == 1) return by_symbol.begin()->second;
  std::vector<std::string> symbols;
  symbols.reserve(by_symbol.size());
  for (const auto& [symbol, code] : by_symbol) symbols.push_back(symbol);
  fail<ArgumentError>("{} has several kernels called '{}'; name one by its symbol: {}", name(),
                      kernel, join(symbols));
}

std::vector<std::string> BinaryProgram::names_in(const Parts& parts) {
  std::vector<std::string> names;
  for (const auto& artifact : parts) {
    for (const EntryPoint& entry : artifact->entries)
      names.push_back(printable(entry.signature.name));
  }
  return names;
}

Code BinaryProgram::missing(const std::string& kernel, const Parts& parts) {
  const std::string wanted = without_literal_suffixes(kernel);
  const std::optional<Code> found = find(kernel, parts, [&](const EntryPoint& entry) {
    return without_literal_suffixes(entry.signature.name) == wanted;
  });
  if (!found) refuse_unknown(kernel, names_in(parts));
  return *found;
}

}  // namespace kjit
