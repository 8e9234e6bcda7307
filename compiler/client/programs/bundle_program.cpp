// A bundle. It needs no worker, no NVRTC and no cache, except to run plain CUDA on the CPU.

#include <algorithm>

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/bundle/instruction_sets.hpp"
#include "compiler/client/programs/binary_program.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

Target target_of(const Artifact& artifact) {
  return Target(artifact.target.starts_with(cpu_prefix) ? "cpu" : artifact.target);
}

ProgramTraits traits_of(const Bundle& bundle, const std::string& name, Checks wanted) {
  ProgramTraits traits = bundle.is_dialect ? ProgramTraits::of_dialect(name) : ProgramTraits{name};
  std::vector<Target>& targets = traits.fixed_targets;
  for (const Artifact& artifact : bundle.artifacts) {
    if (std::ranges::count(targets, target_of(artifact)) == 0)
      targets.push_back(target_of(artifact));
  }
  traits.runs_on_cpu =
      std::ranges::count(targets, bundle.is_dialect ? Target::Kind::cpu : Target::Kind::ptx,
                         &Target::kind) != 0;
  traits.runs_on_gpu = std::ranges::any_of(targets, &Target::is_cuda);
  traits.is_prebuilt = true;
  traits.checks = bundle.is_dialect ? Checks{.bounds = bundle.checks_bounds} : wanted;
  return traits;
}

/// What the two kinds of bundle have in common.
template <class Base>
class Bundled : public Base {
 public:
  Bundled(std::shared_ptr<const Bundle> bundle, ProgramTraits traits, auto&... runner)
      : Base(std::move(traits), runner...), bundle_(std::move(bundle)) {}

  Digest prebuilt_digest() const override { return hash_fields(bundle_->artifacts); }
  const Bundle* bundle_held() const override { return bundle_.get(); }

 protected:
  const Bundle& bundle() const { return *bundle_; }
  const std::shared_ptr<const Bundle>& shared_bundle() const { return bundle_; }
  std::shared_ptr<const Artifact> share(const Artifact& artifact) const {
    return {bundle_, &artifact};
  }

  /// The `target` of the artifacts that serve for this one. Throws LoadError.
  std::string stored_name(const Target& target) const {
    const auto holds = [&](const std::string& name) {
      return std::ranges::count(bundle_->artifacts, name, &Artifact::target) != 0;
    };
    if (target.is_cuda())
      return (holds(target.name()) ? target : this->target_for(target.architecture())).name();
    for (const std::string& set : runnable_instruction_sets()) {
      if (holds(std::string(cpu_prefix) + set)) return std::string(cpu_prefix) + set;
    }
    this->refuse_device(this->traits().runs_on_cpu ? "this kind of processor" : "the CPU");
  }

 private:
  std::shared_ptr<const Bundle> bundle_;
};

class PlainBundle : public Bundled<BinaryProgram> {
 public:
  using Bundled::Bundled;

  std::shared_ptr<Program> with_runner(JobRunner& runner) const override {
    return std::make_shared<PlainBundle>(shared_bundle(), traits(), runner);
  }

 private:
  std::vector<Built> build_parts(const Target& target) override {
    const std::string stored = stored_name(target.is_cuda() ? target : held_for_cpu());
    std::vector<Built> parts;
    for (const Artifact& artifact : bundle().artifacts) {
      if (artifact.target == stored) parts.push_back({share(artifact)});
    }
    return parts;
  }

  Built build(const Target& target) override {
    const std::vector<Built> parts = build_parts(target);
    if (parts.size() > 1)
      fail<UnsupportedError>("{} has several binaries for {}, and can be saved only as a .kjb",
                             name(), target.name());
    return parts.at(0);
  }
};

class DialectBundle : public Bundled<Program> {
 public:
  using Bundled::Bundled;

  std::shared_ptr<Program> with_runner(JobRunner&) const override {
    return std::make_shared<DialectBundle>(shared_bundle(), traits());
  }

  Declarations declarations() override { return {bundle().variables, bundle().templates}; }
  std::map<std::string, std::string> aliases() override { return bundle().aliases; }

  Binaries binaries(const Target& target, Audience audience, const OnBuilt& on_built) override {
    const std::string stored = stored_name(target);
    const bool takes_every_cpu = audience == Audience::bundle && !target.is_cuda();
    Binaries held;
    for (const Artifact& artifact : bundle().artifacts) {
      if (takes_every_cpu ? target_of(artifact) == target : artifact.target == stored)
        held.all.push_back({share(artifact)});
    }
    if (on_built) on_built(name());
    return held;
  }

  KernelInterface interface(const std::string& kernel, const std::optional<Target>&) override {
    if (const Artifact* found = find(kernel, Variant::general, "")) {
      KernelInterface held{found->entries[0].signature, found->entries[0].abi};
      held.members = found->entries[0].traits.members;
      held.usage = found->entries[0].traits.usage;
      held.uses_variables = found->entries[0].traits.uses_variables;
      if (find(kernel, Variant::contiguous, "") != nullptr)
        held.variants.push_back(Variant::contiguous);
      if (const Artifact* reducing = find(kernel, Variant::reducing, "")) {
        held.variants.push_back(Variant::reducing);
        held.reductions = reducing->entries[0].traits.reductions;
      }
      return held;
    }
    std::vector<std::string> known;
    for (const Artifact& artifact : bundle().artifacts) {
      const std::string each = printable(artifact.entries[0].signature.name);
      if (std::ranges::count(known, each) == 0) known.push_back(each);
    }
    fail<ArgumentError>(
        "{} has no kernel '{}'; its kernels are {}. A bundle holds only the instantiations that "
        "were named when it was made",
        name(), kernel, join(known));
  }

  Code code(const std::string& kernel, Variant variant, const Target& target,
            const Constants&) override {
    const Artifact* found = find(kernel, variant, stored_name(target));
    if (found == nullptr) fail<LoadError>("{} lacks {} for {}", name(), kernel, target.name());
    return {share(*found), found->entries.data()};
  }

  Built whole(const Target&) override {
    fail<UnsupportedError>("{} has a binary for each kernel, and can be saved only as a .kjb",
                           name());
  }

 private:
  /// Any target will do for an empty one. Null if there is none.
  const Artifact* find(const std::string& kernel, Variant variant,
                       const std::string& target) const {
    const auto alias = bundle().aliases.find(kernel);
    const std::string& held = alias != bundle().aliases.end() ? alias->second : kernel;
    for (const Artifact& artifact : bundle().artifacts) {
      const EntryPoint& entry = artifact.entries[0];
      if (entry.signature.name == held && entry.variant == variant &&
          (target.empty() || artifact.target == target))
        return &artifact;
    }
    return nullptr;
  }
};

}  // namespace

std::shared_ptr<Program> make_bundle_program(std::string_view bytes, const std::string& name,
                                             const CompileOptions& options) {
  std::shared_ptr<const Bundle> bundle;
  try {
    bundle = std::make_shared<const Bundle>(read_bundle(bytes));
  } catch (const LoadError& error) {
    fail<LoadError>("cannot load {}: {}", name, error.what());
  }
  const Checks wanted = wanted_checks(options);
  if (bundle->is_dialect && (wanted.races || wanted.nan))
    warn_once(
        name + " checks",
        name +
            " is a bundle, so it has no race check, and a NaN check only if it was made with one");
  if (bundle->is_dialect && !bundle->checks_bounds && wanted.bounds)
    warn_once(name, name + " was made without --check-bounds, so its indices are not checked");
  for (const std::string& warning : flags_for_prebuilt(options, false).warnings)
    warn_once(name + warning, fmt::format("{}: {}", name, warning));
  const ProgramTraits traits = traits_of(*bundle, name, wanted);
  if (bundle->is_dialect) return std::make_shared<DialectBundle>(bundle, traits);
  return std::make_shared<PlainBundle>(bundle, traits, compiling_runner());
}

}  // namespace kjit
