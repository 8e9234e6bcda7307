#pragma once

#include <map>

#include "compiler/client/programs/translations.hpp"
#include "support/mutex.hpp"

namespace kjit {

/// A program whose kernels lie in one binary for each target, or in a few: plain CUDA, a prebuilt
/// image, or several linked.
class BinaryProgram : public Program {
 public:
  /// Reports on the CPU quote from `source_text`.
  BinaryProgram(ProgramTraits given, JobRunner& runner, std::string source_text = "")
      : Program(std::move(given)),
        runner_(&runner),
        translations_({.name = name(), .text = std::move(source_text), .checks = traits().checks},
                      runner) {}

  KernelInterface interface(const std::string& kernel,
                            const std::optional<Target>& target) override;
  void check_kernel(const std::string& kernel, const std::optional<Target>& target) override;
  Code code(const std::string& kernel, Variant variant, const Target& target,
            const Constants& constants) override;
  Binaries binaries(const Target& target, Audience audience, const OnBuilt& on_built) override;
  Built whole(const Target& target) override;
  Code translated(const Code& in_ptx) override { return translations_.of(in_ptx); }

 protected:
  JobRunner& runner() const { return *runner_; }
  /// Of the targets that it holds. Throws UnsupportedError if none is PTX.
  Target held_for_cpu() const;

  /// Called once for each target.
  virtual Built build(const Target& target) = 0;

  /// The same, where there may be several.
  virtual std::vector<Built> build_parts(const Target& target) { return {whole(target)}; }

  using Parts = std::vector<std::shared_ptr<const Artifact>>;

  /// For a kernel that no part has under that very name. By default `k<4>` finds `k<4ul>`, as a
  /// symbol spells it.
  virtual Code missing(const std::string& kernel, const Parts& parts);

  static std::vector<std::string> names_in(const Parts& parts);
  Parts artifacts_for(const Target& target);
  /// By its symbol or its name.
  std::optional<Code> find_named(const std::string& kernel, const Parts& parts) const;
  /// The one kernel that `matches`; nothing if there is none.
  std::optional<Code> find(const std::string& kernel, const Parts& parts,
                           const std::function<bool(const EntryPoint&)>& matches) const;

 private:
  std::vector<Built> parts(const Target& target);

  /// One that something has been built for.
  std::optional<Target> built_target();
  /// For questions that name no target.
  Target any_target();

  JobRunner* runner_;
  Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Artifact>> artifacts_;
  Mutex parts_mutex_;
  std::map<std::string, Parts> parts_;
  Translations translations_;
};

}  // namespace kjit
