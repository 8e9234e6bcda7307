#pragma once

#include <map>
#include <mutex>

#include "compiler/client/programs/program.hpp"

namespace kjit {

/// A program that is one binary for each target: plain CUDA, a prebuilt image, or several linked.
class BinaryProgram : public Program {
 public:
  using Program::Program;

  KernelInterface interface(const std::string& kernel,
                            const std::optional<Target>& target) override;
  void check_kernel(const std::string& kernel, const std::optional<Target>& target) override;
  Code code(const std::string& kernel, Variant variant, const Target& target,
            const Constants& constants) override;
  Binaries binaries(const Target& target, Audience audience, const OnBuilt& on_built) override;
  Built whole(const Target& target) override;

 protected:
  /// Called once for each target.
  virtual Built build(const Target& target) = 0;

  /// For a kernel that `main` lacks.
  virtual Code missing(const std::string& kernel, const std::shared_ptr<const Artifact>& main);

  /// By its symbol or its name; null if there is none. Throws ArgumentError if there are several.
  const EntryPoint* entry_named(const Artifact& artifact, const std::string& kernel) const;

  static std::vector<std::string> names_in(const Artifact& artifact);

 private:
  /// For questions that name no target.
  Target any_target();

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Artifact>> artifacts_;
};

}  // namespace kjit
