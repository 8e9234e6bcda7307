#pragma once

#include "runtime/module/variable_pairs.hpp"
#include "runtime/tuning/launch_class.hpp"
#include "runtime/tuning/space.hpp"

namespace kjit::detail {

/// A candidate that is built and loaded.
struct Contender {
  Choice choice;
  Macros macros;
  std::shared_ptr<ModuleState> module;
  KernelState* kernel = nullptr;
  /// From the tuned module's variables to those of its own that it has in their place.
  std::vector<VariablePair> variables{};
};

/// Builds the candidates of one version of a module. Any thread may use it.
class ContenderMaker {
 public:
  /// `stand_in` holds the variables of a source that compiles only with a candidate's macros.
  ContenderMaker(const Space& space, std::shared_ptr<ModuleState> version,
                 std::shared_ptr<ModuleState> stand_in)
      : space_(&space), version_(std::move(version)), stand_in_(std::move(stand_in)) {}

  const Space& space() const { return *space_; }
  const std::shared_ptr<ModuleState>& version() const { return version_; }
  std::shared_ptr<ModuleState> stand_in();

  /// A trial gets variables of its own. Any other uses the module's if it can.
  enum class Role : bool { trial, winner };

  /// Ready for that launch. Throws what the launch would, but for its shape.
  Contender make(const Choice& choice, Role role, DeviceState& device,
                 std::span<const ArgumentRef> arguments);

  std::shared_ptr<Program> program_for(const Choice& choice, const Macros& macros) const;
  /// Prebuilt code takes only those that a bundle was made with.
  Macros macros_for(const Choice& choice) const;

  /// False after a reload, as an edit may have taken out the last use of a name.
  bool checks_names = true;

 private:
  /// Whether the module's own binaries have that kernel.
  bool holds(const std::string& kernel) const;
  /// Whose variables launches read and write.
  ModuleState& owner_of_variables(const std::shared_ptr<Program>& candidate, DeviceState& device);
  void pair_with_owner(Contender& contender, Role role, DeviceState& device);

  const Space* space_;
  std::shared_ptr<ModuleState> version_;
  Mutex mutex_;
  bool needs_macros_ = false;
  std::shared_ptr<ModuleState> stand_in_;
};

}  // namespace kjit::detail
