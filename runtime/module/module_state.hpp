#pragma once

#include <map>
#include <memory>
#include <string>

#include "compiler/client/programs/program.hpp"
#include "kjit/module.hpp"
#include "runtime/module/kernel_state.hpp"
#include "runtime/stream/device_state.hpp"
#include "runtime/stream/resource.hpp"
#include "support/function_ref.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// An artifact on one device, and so the memory of its variables. It is unloaded after its last
/// use.
class LoadedCode : public Allocation {
 public:
  LoadedCode(DeviceState& device, const std::shared_ptr<const Artifact>& artifact,
             const std::shared_ptr<Library>& library)
      : Allocation(device, Kind::object, nullptr, 0, [artifact, library] {}),
        library_(library.get()) {}

  Library& library() const { return *library_; }

 private:
  Library* library_;
};

class ModuleState {
 public:
  explicit ModuleState(std::shared_ptr<Program> program) : program_(std::move(program)) {}

  Program& program() const { return *program_; }
  const std::shared_ptr<Program>& shared_program() const { return program_; }
  Target target_for(const DeviceState& device) const;
  /// A module whose flags or code name targets gives a plain `sm_XX` what it would give that GPU.
  Target as_fixed(const Target& target) const;

  /// Builds every plain or declared kernel.
  Binaries binaries(const Target& target, const Program::OnBuilt& on_built = {}) const {
    const Target fixed = as_fixed(target);
    Binaries built = program_->binaries(fixed, Audience::this_process, on_built);
    built.log.insert(0, program_->flag_warnings(fixed));
    return built;
  }

  /// Throws ArgumentError if there is no such kernel. It lives as long as this module.
  KernelState& kernel(std::string_view name);

  /// What was found for the target that the device took, and where it is loaded.
  struct Loaded {
    Code found;
    LoadedCode* code;
  };

  /// Loads what `find` gives for the device's target, unless it is there already. If a GPU refuses
  /// that, it warns and loads what `find` gives for a PTX target. Throws LoadError.
  Loaded load(DeviceState& device, FunctionRef<Code(const Target&)> find);

  /// The same for one of the `binaries` for the device's target.
  Loaded load_part(DeviceState& device, const std::shared_ptr<const Artifact>& part);

  Elements variable(DeviceState& device, const std::string& name, DType type);

  /// The buffer that holds the dialect's variables, made and initialised on first use.
  const std::shared_ptr<Allocation>& variables(DeviceState& device);

  /// The target to ask about a kernel's existence and parameters when no device has been named.
  std::optional<Target> likely_target() const;

  /// Whether it has gone into `Module::link`, and so may not load alone.
  std::atomic<bool> is_part = false;

 private:
  Elements loaded_variable(DeviceState& device, LoadedCode& code, const Variable& variable,
                           DType type);
  Elements buffered_variable(DeviceState& device, const std::string& name, DType type);
  [[noreturn]] void refuse_variable(const std::string& name,
                                    const std::vector<std::string>& known) const;

  std::shared_ptr<Program> program_;
  Mutex mutex_;
  std::map<std::pair<DeviceState*, const Artifact*>, std::shared_ptr<LoadedCode>> loaded_;
  /// For each binary that was wanted, the target whose code was loaded: its own, or a PTX one.
  std::map<std::pair<DeviceState*, std::shared_ptr<const Artifact>>, Target> taken_;
  std::map<DeviceState*, std::shared_ptr<Allocation>> variables_;
  /// By each spelling that has been asked for.
  std::map<std::string, std::shared_ptr<KernelState>, std::less<>> kernels_;
};

inline ModuleState& state_of(const Module& module) { return Access::state(module, "Module"); }

}  // namespace kjit::detail
