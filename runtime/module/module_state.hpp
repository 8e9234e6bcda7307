#pragma once

#include <map>
#include <memory>
#include <set>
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

/// One of a module's variables, on one device.
struct HeldVariable {
  std::string name;
  /// Differs if the variable's type does. Empty where that is not known.
  std::string type;
  bool is_constant = false;
  /// For the dialect.
  const ModuleVariable* declared = nullptr;
  /// As bytes, where the type of its elements is not known.
  Elements elements;
};

/// One version of a module: a program, and what has been loaded of it. module_variables.cpp has its
/// variables, and fallback.cpp its loading.
class ModuleState : public std::enable_shared_from_this<ModuleState> {
 public:
  /// What a profile adds to the names of its variants; nothing if it is never profiled.
  using Remark = std::optional<std::string>;

  explicit ModuleState(std::shared_ptr<Program> program, Remark remark = "")
      : program_(std::move(program)), remark_(std::move(remark)) {}

  const Remark& remark() const { return remark_; }

  Program& program() const { return *program_; }
  const std::shared_ptr<Program>& shared_program() const { return program_; }
  Target target_for(const DeviceState& device) const;
  /// A module whose flags or code name targets gives a plain `sm_XX` what it would give that GPU.
  Target as_fixed(const Target& target) const;

  /// Builds every plain or declared kernel.
  Binaries binaries(const Target& target, const Program::OnBuilt& on_built = {});

  /// Builds and loads what `old` has, but for kernels that are gone. False if that is nothing.
  bool build_like(ModuleState& old);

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

  /// Loads what holds them.
  std::vector<HeldVariable> held_variables(DeviceState& device);
  /// Those on which any have been made.
  std::vector<DeviceState*> devices_with_variables();
  /// Whether the host has asked for that one of them.
  bool has_given_out(const Elements& variable);
  /// Uses `owner`'s buffer there, if both have the very same variables. Says whether it does. Call
  /// it before any kernel is loaded.
  bool share_variables_of(ModuleState& owner, DeviceState& device);
  /// Makes the arrays that `old` gave out for `from` refer to `to`, which is one of this module's.
  std::shared_ptr<VariablePlace> take_place_of(ModuleState& old, const Elements& from,
                                               const Elements& to);

  /// The winners of tuning that it has used, for a bundle.
  void add_winner(const Winner& winner);
  std::set<Winner> winners();

  /// The target to ask about a kernel's existence and parameters when no device has been named.
  std::optional<Target> likely_target() const;

 private:
  Elements loaded_variable(DeviceState& device, LoadedCode& code, const Variable& variable,
                           DType type);
  Elements buffered_variable(DeviceState& device, const ModuleVariable& variable);
  Elements find_variable(DeviceState& device, const std::string& name, DType type);
  [[noreturn]] void refuse_variable(const std::string& name,
                                    const std::vector<std::string>& known) const;

  std::shared_ptr<Program> program_;
  Remark remark_;
  Mutex mutex_;
  /// Those that `binaries` has built for.
  std::vector<Target> built_;
  std::set<Winner> winners_;
  std::map<std::pair<DeviceState*, const Artifact*>, std::shared_ptr<LoadedCode>> loaded_;
  /// For each binary that was wanted, the target whose code was loaded: its own, or a PTX one.
  std::map<std::pair<DeviceState*, std::shared_ptr<const Artifact>>, Target> taken_;
  std::map<DeviceState*, std::shared_ptr<Allocation>> variables_;
  /// By where the variables start.
  std::map<const void*, std::shared_ptr<VariablePlace>> places_;
  /// By each spelling that has been asked for.
  std::map<std::string, std::shared_ptr<KernelState>, std::less<>> kernels_;
};

}  // namespace kjit::detail
