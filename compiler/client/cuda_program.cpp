// A plain CUDA source is one binary for each target.

#include <algorithm>
#include <map>
#include <mutex>

#include "compiler/client/jobs.hpp"
#include "compiler/client/program.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

class CudaProgram : public Program {
 public:
  explicit CudaProgram(Input input) : input_(std::move(input)), snapshot_(input_.roots) {}

  std::string name() const override { return input_.source.name; }
  bool is_dialect() const override { return false; }

  Signature signature(const std::string& kernel, const std::optional<Target>& target) override {
    return code(kernel, Variant::general, target ? *target : any_target()).entry->signature;
  }

  /// With no GPU in sight, a guess at the target could fail a source that is right for its own.
  void check_kernel(const std::string& kernel, const std::optional<Target>& target) override {
    if (const std::lock_guard lock(mutex_); !target && artifacts_.empty()) return;
    signature(kernel, target);
  }

  Code code(const std::string& kernel, Variant, const Target& target) override {
    const auto artifact = whole(target).artifact;
    std::vector<std::string> known;
    for (const EntryPoint& entry : artifact->entries) {
      if (entry.signature.name == kernel) return {artifact, &entry};
      known.push_back(entry.signature.name);
    }
    refuse_unknown(kernel, known);
  }

  Built whole(const Target& target) override {
    if (!target.is_cuda()) {
      fail<UnsupportedError>(
          "{} is plain CUDA, which runs only on a GPU; for the CPU, write the kernel in the "
          "dialect",
          name());
    }
    const std::lock_guard lock(mutex_);
    if (const auto found = artifacts_.find(target.name()); found != artifacts_.end())
      return {found->second};
    check_supported(target);
    const Outcome outcome =
        run_job({Job::Kind::build_cuda, input_.source, target.name()}, snapshot_, name());
    return {artifacts_[target.name()] =
                std::make_shared<const Artifact>(decode<Artifact>(outcome.result)),
            outcome.ran};
  }

  std::string emit(const std::string&) override { return input_.source.text; }

 private:
  Target any_target() {
    if (const std::lock_guard lock(mutex_); !artifacts_.empty())
      return Target(artifacts_.begin()->first);
    return target_for(90);
  }

  const Input input_;
  std::mutex mutex_;
  Snapshot snapshot_;
  std::map<std::string, std::shared_ptr<const Artifact>> artifacts_;
};

}  // namespace

std::shared_ptr<Program> make_cuda_program(Input input) {
  return std::make_shared<CudaProgram>(std::move(input));
}

}  // namespace kjit
