// PTX, a cubin, fatbins, LTO IR, an object file or an archive. On a GPU it needs no worker, no
// NVRTC and no cache. Each fatbin in a file is a binary of its own, with its own variables.

#include <algorithm>
#include <set>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/target.hpp"
#include "compiler/client/programs/binary_program.hpp"
#include "compiler/client/programs/make_program.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

using Units = std::vector<CodeUnit>;

ProgramTraits traits_of(const Units& units, const std::string& name,
                        const CompileOptions& options) {
  ProgramTraits traits{.name = name, .is_prebuilt = true, .checks = wanted_checks(options)};
  traits.flags = flags_for_prebuilt(options, std::ranges::any_of(units, &CodeUnit::has_lto));
  for (const CodeUnit& unit : units) {
    for (const Image& image : unit.images) {
      if (std::ranges::count(traits.fixed_targets, image.target) == 0)
        traits.fixed_targets.push_back(image.target);
      traits.runs_on_cpu |= image.target.kind() == Target::Kind::ptx;
    }
    std::ranges::copy(unit.link_targets, std::back_inserter(traits.flags.offered));
  }
  return traits;
}

/// The one for that very target, else the best that runs there, else null. A PTX target does not
/// tell the GPU, so no cubin can stand in for it.
const Image* best_image(const CodeUnit& unit, const Target& target, bool is_for_linker) {
  const auto is_usable = [&](const Image& image) {
    if (target.kind() == Target::Kind::ptx && image.target.kind() != target.kind()) return false;
    return !is_for_linker || is_linkable(image);
  };
  std::vector<Target> held;
  for (const Image& image : unit.images) {
    if (is_usable(image)) held.push_back(image.target);
  }
  const std::optional<Target> best =
      std::ranges::count(held, target) > 0 ? target : best_held(held, target.architecture());
  const auto found = std::ranges::find_if(
      unit.images, [&](const Image& image) { return image.target == best && is_usable(image); });
  return found != unit.images.end() ? &*found : nullptr;
}

Built built_of(const Image& image) {
  return {std::make_shared<const Artifact>(
      Artifact{image.target.name(), image.bytes, entry_points(image), "", image.variables})};
}

class PrebuiltProgram : public BinaryProgram {
 public:
  PrebuiltProgram(std::shared_ptr<const Units> units, ProgramTraits traits, JobRunner& runner)
      : BinaryProgram(std::move(traits), runner), units_(std::move(units)) {}

  std::shared_ptr<Program> with_runner(JobRunner& runner) const override {
    return std::make_shared<PrebuiltProgram>(units_, traits(), runner);
  }

  Digest prebuilt_digest() const override {
    Digest digest;
    for (const CodeUnit& unit : *units_) {
      digest = hash_fields(digest, hash_bytes(unit.for_linker));
      for (const Image& image : unit.images) digest = hash_fields(digest, hash_bytes(image.bytes));
    }
    return digest;
  }

  Binaries binaries(const Target& target, Audience audience, const OnBuilt& on_built) override {
    Binaries held = BinaryProgram::binaries(target, audience, on_built);
    if (audience == Audience::bundle && held.all.size() > 1) {
      fail<UnsupportedError>("{} holds {} binaries for {}, which cannot be saved as one", name(),
                             held.all.size(), target.name());
    }
    return held;
  }

  /// With no target named, the kernel may be in a fatbin that lacks the usual guess.
  KernelInterface interface(const std::string& kernel,
                            const std::optional<Target>& target) override {
    if (target || units_->size() == 1) return BinaryProgram::interface(kernel, target);
    for (const Target& held : traits().fixed_targets) {
      if (const std::optional<Code> found = find_named(kernel, artifacts_for(held)))
        return {found->entry->signature, found->entry->abi};
    }
    return BinaryProgram::interface(kernel, target);
  }

  std::vector<Built> link_inputs(const Target& target) override {
    std::vector<Built> inputs;
    for (const CodeUnit& unit : *units_) {
      const bool suits = best_held(unit.link_targets, target.architecture()).has_value() ||
                         (unit.images.empty() && unit.link_targets.empty());
      if (suits) {
        inputs.push_back({std::make_shared<const Artifact>(
            Artifact{.target = target.name(), .binary = unit.for_linker})});
      } else if (const Image* image = best_image(unit, target, true)) {
        inputs.push_back(built_of(*image));
      } else if (best_image(unit, target, false) != nullptr) {
        fail<LoadError>(
            "{} cannot be linked, as its code is not relocatable; compile it with -dc or -rdc=true",
            name());
      }
    }
    if (inputs.empty()) {
      std::vector<Target> held = traits().fixed_targets;
      std::ranges::copy(traits().flags.offered, std::back_inserter(held));
      fail<LoadError>("{} has no code for {}; it holds {}", name(), target.name(),
                      join(names_of(held)));
    }
    return inputs;
  }

 private:
  /// The best binary comes first. Another that adds no kernel and no variable is left out: it is
  /// the same code, for another target.
  std::vector<Built> build_parts(const Target& asked) override {
    const bool is_held = std::ranges::count(traits().fixed_targets, asked) > 0;
    const Target target = is_held           ? asked
                          : asked.is_cuda() ? target_for(asked.architecture())
                                            : held_for_cpu();
    std::vector<Built> chosen;
    std::vector<const Image*> images;
    for (const CodeUnit& unit : *units_) {
      if (const Image* image = best_image(unit, target, false)) images.push_back(image);
    }
    std::set<std::string> symbols;
    for (const bool is_exact : {true, false}) {
      for (const Image* image : images) {
        if ((image->target == target) != is_exact) continue;
        const std::size_t known = symbols.size();
        for (const Image::Kernel& kernel : image->kernels) symbols.insert(kernel.symbol);
        for (const Variable& variable : image->variables) symbols.insert(variable.symbol);
        if (chosen.empty() || symbols.size() > known) chosen.push_back(built_of(*image));
      }
    }
    return chosen;
  }

  Built build(const Target& target) override { return {artifacts_for(target).front()}; }

  std::shared_ptr<const Units> units_;
};

}  // namespace

std::shared_ptr<Program> make_prebuilt_program(std::string_view bytes, const std::string& name,
                                               const CompileOptions& options) try {
  const auto units = std::make_shared<const Units>(read_units(bytes));
  return std::make_shared<PrebuiltProgram>(units, traits_of(*units, name, options),
                                           compiling_runner());
} catch (const LoadError& error) {
  fail<LoadError>("cannot load {}: {}", name, error.what());
}

}  // namespace kjit
