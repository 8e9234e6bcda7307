#include "compiler/client/programs/binary_program.hpp"

#include "compiler/artifact/names/name_expression.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {

Built BinaryProgram::whole(const Target& target) {
  if (!target.is_cuda())
    fail<UnsupportedError>(
        "{} is plain CUDA, which runs only on a GPU; for the CPU, write the kernel in the dialect",
        name());
  const std::lock_guard lock(mutex_);
  if (const auto found = artifacts_.find(target.name()); found != artifacts_.end())
    return {found->second};
  Built built = build(target);
  if (built.artifact) artifacts_[target.name()] = built.artifact;
  return built;
}

Binaries BinaryProgram::binaries(const Target& target, Audience, const OnBuilt& on_built) {
  const Built built = whole(target);
  if (on_built) on_built(name());
  return Binaries::of(built);
}

Target BinaryProgram::any_target() {
  if (!traits().fixed_targets.empty()) return traits().fixed_targets.back();
  if (const std::lock_guard lock(mutex_); !artifacts_.empty())
    return Target(artifacts_.begin()->first);
  return target_for(90);
}

KernelInterface BinaryProgram::interface(const std::string& kernel,
                                         const std::optional<Target>& target) {
  const Code found = code(kernel, Variant::general, target ? *target : any_target(), {});
  return {found.entry->signature, found.entry->abi};
}

/// With no GPU in sight, a guess at the target could fail a source that is right for its own.
void BinaryProgram::check_kernel(const std::string& kernel, const std::optional<Target>& target) {
  if (const std::lock_guard lock(mutex_); !target && !traits().is_prebuilt && artifacts_.empty())
    return;
  interface(kernel, target);
}

Code BinaryProgram::code(const std::string& kernel, Variant, const Target& target,
                         const Constants&) {
  const std::shared_ptr<const Artifact> artifact = whole(target).artifact;
  const EntryPoint* entry = entry_named(*artifact, kernel);
  return entry != nullptr ? Code{artifact, entry} : missing(kernel, artifact);
}

const EntryPoint* BinaryProgram::entry_named(const Artifact& artifact,
                                             const std::string& kernel) const {
  std::map<std::string, const EntryPoint*> by_symbol;
  for (const EntryPoint& entry : artifact.entries) {
    if (entry.symbol == kernel) return &entry;
    if (without_literal_suffixes(entry.signature.name) == without_literal_suffixes(kernel))
      by_symbol.emplace(entry.symbol, &entry);
  }
  if (by_symbol.empty()) return nullptr;
  if (by_symbol.size() == 1) return by_symbol.begin()->second;
  std::vector<std::string> symbols;
  symbols.reserve(by_symbol.size());
  for (const auto& [symbol, entry] : by_symbol) symbols.push_back(symbol);
  fail<ArgumentError>("{} has several kernels called '{}'; name one by its symbol: {}", name(),
                      kernel, join(symbols));
}

std::vector<std::string> BinaryProgram::names_in(const Artifact& artifact) {
  std::vector<std::string> names;
  names.reserve(artifact.entries.size());
  for (const EntryPoint& entry : artifact.entries) names.push_back(printable(entry.signature.name));
  return names;
}

Code BinaryProgram::missing(const std::string& kernel,
                            const std::shared_ptr<const Artifact>& main) {
  refuse_unknown(kernel, names_in(*main));
}

}  // namespace kjit
